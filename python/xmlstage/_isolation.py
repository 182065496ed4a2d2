"""Runs the calls that open a SQLite database in a child process.

The native module has a copy of SQLite, and `sqlite3` has another. SQLite's locks are POSIX locks, which belong to the
process: two copies in one process do not see each other's locks, and closing any descriptor of the file drops them all.
So this process must never open a database that it may also have open through other code.

`_child` is the other end, which gets one request, sends any number of warnings and calls of the cluster, and then one
result or error.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xmlstage import _log
from xmlstage._calls import PATIENCE_SECONDS, POLL_SECONDS
from xmlstage.errors import Error, TransientError, UsageError

if TYPE_CHECKING:
    from xmlstage._native import _Cluster

_SERVER_SCHEMES = ("postgres:", "postgresql:", "mysql:", "mariadb:")
_DESCRIPTOR_PATH = re.compile(r"(?:--[\w-]+=)?/(?:dev|proc/self)/fd/(\d+)")
# The child imports this very copy of the package, and nothing from the working folder.
_BOOTSTRAP = "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv.pop(1)]; from xmlstage import _child; "


def is_needed(database: str | None) -> bool:
    """Whatever is not a server's URL may be a file. Locks on Windows belong to a handle, and are safe."""
    return os.name == "posix" and database is not None and not database.lower().startswith(_SERVER_SCHEMES)


def call(function: str, *arguments: object, paths: Iterable[str] = (), cluster: "_Cluster | None" = None) -> str:
    """Calls a function of `_child`, and returns or raises what it does.

    Args:
        paths: The inputs and flags. A descriptor that one of them names, as `/dev/fd/5` does, is passed on.
        cluster: What the child calls back, on this thread.
    """
    connection, child_end = Pipe()
    with connection:
        with child_end:
            descriptors = [child_end.fileno(), *_named_descriptors(paths)]
            # In a session of its own the child gets no Ctrl-C, so this process decides what that means.
            process = _start("_child.serve()", [str(child_end.fileno()), str(os.getpid())], descriptors, detach=True)
        child = _Child(process, connection, cluster)
        try:
            child.send((function, arguments))
            return child.answer()
        finally:
            child.stop()


def run_command_line(arguments: list[str]) -> int:
    """Runs the program with this process's standard streams, and returns its exit status."""
    process = _start("_child.run_command_line()", arguments, _named_descriptors(arguments), detach=False)
    try:
        status = process.wait()
    except BaseException:
        process.terminate()
        _reap(process)
        raise
    # A shell reports a signal in this way.
    return status if status >= 0 else 128 - status


class _Child:
    def __init__(self, process: "subprocess.Popen[bytes]", connection: Connection, cluster: "_Cluster | None") -> None:
        self._process = process
        self._connection = connection
        self._cluster = cluster
        self._cluster_error: Exception | None = None
        self._has_answered = False

    def answer(self) -> str:
        """Serves the child until it has a result or an error."""
        while not self._has_answered:
            kind, *values = self._receive()
            if kind == "warning":
                _log.warn(*values)
            elif kind == "cluster":
                self.send(self._call_cluster(*values))
            else:
                self._has_answered = True
        if self._cluster_error is not None:
            raise self._cluster_error
        if kind == "error":
            raise values[0]
        return str(values[0])

    def send(self, message: object) -> None:
        try:
            self._connection.send(message)
        except ConnectionError:
            raise self._death() from None

    def stop(self) -> None:
        """A child that is still at work rolls back. Either way it is gone when this returns."""
        # Closing alone would not do if another thread has forked, since the fork holds the connection open.
        if not self._has_answered and self._process.poll() is None:
            with suppress(OSError):
                self._connection.send(("stop", None))
        self._connection.close()
        _reap(self._process)

    def _receive(self) -> Any:
        try:
            while not self._connection.poll(POLL_SECONDS):
                if self._process.poll() is not None and not self._connection.poll():
                    raise EOFError
            return self._connection.recv()
        except (EOFError, ConnectionError):
            raise self._death() from None

    def _call_cluster(self, method: str, arguments: Iterable[object]) -> tuple[str, object]:
        try:
            return "result", getattr(self._cluster, method)(*arguments)
        except Exception as error:
            # The exception may not be picklable, so it stays here while the child cleans up.
            self._cluster_error = error
            return "error", str(error)

    def _death(self) -> Error:
        status = _reap(self._process)
        if status < 0:
            return TransientError(f"the child process was killed by signal {-status}; what it had committed stays")
        return Error(f"the child process has ended with status {status}; standard error may say why")


def _start(statement: str, arguments: list[str], descriptors: list[int], *, detach: bool) -> "subprocess.Popen[bytes]":
    root = Path(__file__).absolute().parents[1]
    options = ["-S", "-X", f"utf8={sys.flags.utf8_mode}"]
    command = [_interpreter(), *options, "-c", _BOOTSTRAP + statement, str(root), *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        return subprocess.Popen(command, env=environment, pass_fds=descriptors, start_new_session=detach)
    except OSError as error:
        raise TransientError(f"cannot start a child process for the SQLite database: {error}") from error


def _reap(process: "subprocess.Popen[bytes]") -> int:
    """Gives a process time to clean up, and then kills it."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE_SECONDS)
    finally:
        process.kill()
    return process.wait()


def _interpreter() -> str:
    """Where Python is embedded, as in uWSGI, `sys.executable` is the embedding program."""
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    candidates = [
        Path(sys.executable or ""),
        Path(sys.exec_prefix, "bin", name),
        Path(sys.base_exec_prefix, "bin", name),
    ]
    for path in candidates:
        if path.name.lower().startswith(("python", "platform-python", "pypy")) and path.is_file():
            return str(path)
    raise UsageError("a SQLite database is opened in a child process, but sys.executable names no Python interpreter")


def _named_descriptors(paths: Iterable[str]) -> list[int]:
    matches = (_DESCRIPTOR_PATH.fullmatch(path) for path in paths)
    return [int(match[1]) for match in matches if match and os.path.exists(f"/dev/fd/{match[1]}")]
