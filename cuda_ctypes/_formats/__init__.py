"""What files and names say, read with no driver."""
