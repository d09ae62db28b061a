"""Other libraries' arrays and streams, and ours in their hands."""
