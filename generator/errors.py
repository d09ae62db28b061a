"""The two ways in which generation can go wrong."""


class BindgenError(Exception):
    """Ends the run with a message for the user."""


class Inexpressible(Exception):
    """One declaration has no faithful form in ctypes; the message is the reason."""
