"""What generated bindings stand on. The generator copies it into everything that it writes."""
