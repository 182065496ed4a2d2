"""The child process that `_isolation` starts. It carries out one call, and does not outlive its parent."""

import logging
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from xmlstage import _native
from xmlstage._calls import PATIENCE_SECONDS, POLL_SECONDS
from xmlstage.errors import TransientError


class _Parent:
    """The connection to the parent, which any thread may use."""

    def __init__(self, connection: Connection, process_id: int) -> None:
        self._connection = connection
        self._process_id = process_id
        self._sending = threading.Lock()
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._is_stopped = threading.Event()
        self._feed: _native.Feed | None = None

    def send(self, *message: object) -> None:
        # A parent that has stopped listening needs no answer.
        with self._sending, suppress(OSError):
            self._connection.send(message)

    def ask(self, *message: object) -> Any:
        self.send(*message)
        kind, value = self._replies.get()
        if kind != "result":
            raise TransientError(value)
        return value

    def open_feed(self, flags: list[str]) -> _native.Feed:
        """The feed is interrupted when the parent stops the call."""
        self._feed = _native.Feed(flags)
        if self._is_stopped.is_set():
            self._feed.interrupt()
        return self._feed

    def listen(self) -> NoReturn:
        """Passes on replies until the parent stops the call or is gone, and then ends the process."""
        with suppress(EOFError, OSError):
            while os.getppid() == self._process_id:
                if self._connection.poll(POLL_SECONDS):
                    reply = self._connection.recv()
                    if reply[0] == "stop":
                        break
                    self._replies.put(reply)
        self._is_stopped.set()
        if self._feed is not None:
            self._feed.interrupt()
        self._replies.put(("error", "interrupted"))
        time.sleep(PATIENCE_SECONDS)
        os._exit(1)


class _Cluster:
    """Stands for the parent's cluster."""

    def __init__(self, parent: _Parent, slots: int) -> None:
        self._parent = parent
        self.slots = slots

    def run(self, job: str, tasks: list[str]) -> list[str]:
        return list(self._parent.ask("cluster", "run", (job, tasks)))

    def distinct(self, files: list[str], folder: str) -> list[tuple[str, int]]:
        return list(self._parent.ask("cluster", "distinct", (files, folder)))


class _Forwarder(logging.Handler):
    def __init__(self, parent: _Parent) -> None:
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send("warning", record.getMessage())


def _load(parent: _Parent, flags: list[str], paths: list[str], database: str) -> str:
    return parent.open_feed(flags).load(paths, database)


def _dry_run(parent: _Parent, flags: list[str], paths: list[str], database: str, limit: int) -> str:
    return parent.open_feed(flags).dry_run(paths, database, limit)


def _load_on(parent: _Parent, flags: list[str], paths: list[str], database: str, slots: int) -> str:
    return parent.open_feed(flags).load_on(_Cluster(parent, slots), paths, database)


def _run_task(_: _Parent, job: str, task: str) -> str:
    return _native.run_task(job, task)


def _on_database(_: _Parent, database: str, method: str, *arguments: object) -> str:
    return str(getattr(_native.Database(database), method)(*arguments))


_FUNCTIONS: dict[str, Callable[..., str]] = {
    "load": _load,
    "dry_run": _dry_run,
    "load_on": _load_on,
    "run_task": _run_task,
    "on_database": _on_database,
}


def serve() -> NoReturn:
    """The arguments are the connection's descriptor and the parent's process id."""
    connection = Connection(int(sys.argv[1]))
    parent = _Parent(connection, int(sys.argv[2]))
    try:
        function, arguments = connection.recv()
    except (EOFError, OSError):
        os._exit(1)
    threading.Thread(target=parent.listen, daemon=True).start()
    logging.getLogger("xmlstage").addHandler(_Forwarder(parent))
    try:
        parent.send("result", _FUNCTIONS[function](parent, *arguments))
    except Exception as error:
        parent.send("error", error)
    os._exit(0)


def run_command_line() -> NoReturn:
    """Runs the program in this process, which must have no other use for SQLite."""
    # The program handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command_line(["xmlstage", *sys.argv[1:]]))
