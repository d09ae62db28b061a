"""The tree. A node prints itself and never imports the parser."""
