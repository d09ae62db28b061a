"""What each parameter is for, which decides how a checked call treats it."""

from .planning import plans, unused_entries

__all__ = ["plans", "unused_entries"]
