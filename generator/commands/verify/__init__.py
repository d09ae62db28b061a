"""Checks generated bindings against gcc. No expected value comes from the generator's parser."""

from .command import verify

__all__ = ["verify"]
