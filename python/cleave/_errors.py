"""The C++ library's errors. The text of each is its whole message."""

import re


class Error(Exception):
    """The base of Cleave's errors."""


class BadProgram(Error):
    """The program, a param or an address is wrong."""


class BadRow(Error):
    """A value does not fit its input."""


class BadCall(Error):
    """An argument makes no sense, such as one with an unknown name."""


class RunFailure(Error):
    """The data or the machine failed the job."""


class InternalFailure(Error):
    """A bug in Cleave."""


class JobWarning(UserWarning):
    """What the command would print as a warning."""


def in_python_terms(message: bytes) -> str:
    """Names keyword arguments where the library names the members of its options."""
    text = message.decode(errors="backslashreplace").replace("JobOptions::Upgrade::Drop", '`upgrade="drop"`')
    return re.sub(r"\b(?:Job|Run)Options::(\w+)", r"`\1`", text)
