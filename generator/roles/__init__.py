"""What each parameter is for, which decides how a checked call treats it."""
