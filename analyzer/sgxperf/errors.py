"""The one exception that reaches the user as a message."""


class InputError(Exception):
    """Bad input, or a failure that the user can act on. Commands print it and exit with 2.

    The message says what failed, where and why; the hint says what to try.
    """

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint
