"""Readers of CUDA's binary formats, of mangled C++ names and of types. None needs a driver."""
