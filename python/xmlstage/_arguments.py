"""Turns a call's inputs into paths, and its keyword arguments into the command's flags."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, TypeAlias

from xmlstage import _native
from xmlstage.errors import UsageError

StrPath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = StrPath | IO[bytes] | io.BufferedIOBase
Key: TypeAlias = StrPath | bool | int | Iterable[StrPath] | Mapping[str, str] | None

# Flags that take no value.
_SWITCHES = ("force", "retry_rejects", "allow_mass_delete", "allow_mass_update")


def open_feed(keys: Mapping[str, Key], *, as_delivered: bool = False) -> _native.Feed:
    return _native.Feed(as_flags(keys), as_delivered)


def as_flags(keys: Mapping[str, Key]) -> list[str]:
    flags: list[str] = []
    for key, value in keys.items():
        flag = "--" + key.replace("_", "-")
        if value is None:
            continue
        if key in _SWITCHES:
            flags += [flag] if value else []
        elif isinstance(value, int):
            flags.append(f"{flag}={str(value).lower()}")
        elif isinstance(value, str | os.PathLike):
            flags.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, Mapping):
            flags += [f"{flag}={name}={item}" for name, item in value.items()]
        elif isinstance(value, list | tuple):
            flags += [f"{flag}={os.fspath(item)}" for item in value]
        else:
            raise TypeError(f"{key} must be a string, path, bool, int, list or dict, not {type(value).__name__}")
    return flags


def database(db: StrPath | None) -> str:
    """With the command's default."""
    return os.environ.get("XMLSTAGE_DB", "xmlstage.db") if db is None else os.fspath(db)


def listed(inputs: Input | Iterable[Input]) -> list[Input]:
    if isinstance(inputs, bytes | bytearray):
        raise TypeError("an input is a path or a binary file; wrap bytes in io.BytesIO")
    if isinstance(inputs, str | os.PathLike) or hasattr(inputs, "read"):
        return [inputs]  # type: ignore[list-item]
    found = list(inputs)
    if not found:
        raise UsageError("there are no inputs")
    return found


class Inputs:
    """A path for each input. A file is read more than once, so a file object is copied to a temporary one."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        self._folders: list[str] = []

    def add(self, source: Input) -> None:
        if isinstance(source, str | os.PathLike):
            self.paths.append(os.fspath(source))
            return
        if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
            raise TypeError(f"an input is a path or a file opened with 'rb', not {type(source).__name__}")
        name = getattr(source, "name", None)
        name = Path(name).name if isinstance(name, str) else ""
        self._folders.append(tempfile.mkdtemp(prefix="xmlstage-"))
        path = Path(self._folders[-1], f"stream-{len(self.paths) + 1}.xml" if name in ("", "..") else name)
        with path.open("xb") as copy:
            shutil.copyfileobj(source, copy)
        self.paths.append(str(path))

    def as_given(self, text: str) -> str:
        """Takes the temporary folders out of a path or a message."""
        for folder in self._folders:
            text = text.replace(folder + os.sep, "")
        return text

    def close(self) -> None:
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)
