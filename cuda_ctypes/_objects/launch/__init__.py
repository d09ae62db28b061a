"""Kernels, their arguments, and the two ways to launch."""
