"""Errors whose message is written for the user: what was found, what was needed, what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class CellwrightError(Exception):
    """The base of all errors that are shown as one line, without a traceback."""


class InputError(CellwrightError):
    """An image, its annotations or a recipe cannot be used."""


class UsageError(CellwrightError):
    """The call itself is wrong: a setting, a missing file, a folder that is taken."""


class WriteError(InputError):
    """A file cannot be written: the disk is full, or another program holds it."""


class UntaughtError(InputError):
    """The annotations do not yet suffice to fit. The message says what to add."""


class OccupiedError(UsageError):
    """Writing would replace something that the user saved."""


class Cancelled(Exception):  # noqa: N818  It is a request that was honoured, not an error.
    """The work was cancelled through its context."""


def first_line(error: BaseException) -> str:
    """Return the gist of another library's error, to quote in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160].rstrip(".")


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Raise a Ctrl-C as what it is. If it falls in a kernel, numba wraps it in SystemErrors."""
    try:
        yield
    except SystemError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
