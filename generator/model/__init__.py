"""What a header declares, and what its parameters are for, as plain typed data."""
