"""The logger `xmlstage`."""

import logging

_logger = logging.getLogger("xmlstage")


def printable(text: str) -> str:
    """Spells out control characters, since a message may quote a file."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def warn(message: str) -> None:
    _logger.warning("%s", printable(message))
