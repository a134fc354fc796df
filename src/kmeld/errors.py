"""The error that users can act on."""


class InputError(ValueError):
    """Bad input or options. The message gives the cause, the place and the remedy."""
