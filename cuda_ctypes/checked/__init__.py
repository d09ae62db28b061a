"""C's names with Python's habits: outputs are returned and failures raised."""

__all__ = ["driver", "nvrtc", "runtime"]
