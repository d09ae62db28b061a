"""Loading code on a device."""
