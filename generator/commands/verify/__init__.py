"""Has gcc judge generated bindings. Nothing here uses the generator's parser or its model."""

from .command import verify

__all__ = ["verify"]
