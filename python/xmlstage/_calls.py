"""Runs a native call on a thread of its own, so that the caller's thread still hears of Ctrl-C."""

import json
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from xmlstage import _log, _native
from xmlstage.errors import TransientError
from xmlstage.report import Report, _report

T = TypeVar("T")
R = TypeVar("R")

# How long an interrupted call gets to clean up. One that waits for the database rolls back once that answers.
PATIENCE_SECONDS = 2.0
# Not every platform wakes a waiting thread for a signal.
POLL_SECONDS = 0.1


class Call(Generic[T]):
    def __init__(self, feed: _native.Feed) -> None:
        self._feed = feed
        self._result: Future[T] = Future()
        self._callbacks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._is_abandoned = threading.Event()

    def run(self, work: Callable[[], T]) -> T:
        self._result.add_done_callback(lambda _: self._callbacks.put(lambda: None))
        worker = threading.Thread(target=_settle, args=(self._result, work), name="xmlstage", daemon=True)
        worker.start()
        try:
            while not self._result.done():
                try:
                    callback = self._callbacks.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                callback()
        except BaseException:
            self._feed.interrupt()
            self._is_abandoned.set()
            worker.join(PATIENCE_SECONDS)
            raise
        return self._result.result()

    def on_calling_thread(self, callback: Callable[[], R]) -> R:
        """For what `work` calls back. Spark keeps a job's group and pool by thread."""
        answer: Future[R] = Future()
        is_done = threading.Event()
        answer.add_done_callback(lambda _: is_done.set())
        self._callbacks.put(lambda: _settle(answer, callback))
        while not is_done.wait(POLL_SECONDS):
            if self._is_abandoned.is_set():
                raise TransientError("interrupted")
        return answer.result()


def _settle(future: Future[R], work: Callable[[], R]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


def parse_report(text: str, as_given: Callable[[str], str] = str) -> Report:
    """Also logs each file's warnings."""
    parsed: dict[str, Any] = json.loads(text)
    for file in parsed["files"]:
        file["path"] = as_given(file["path"])
        if "reason" in file:
            file["reason"] = as_given(file["reason"])
    report = _report(parsed)
    for own in report.files:
        for warning in own.warnings:
            # The library has logged the unmapped values of all files together.
            if warning.rule != "unmapped":
                _log.warn(str(warning))
    return report


def log_losses(report: Report) -> Report:
    """A caller who does not look at the report must still hear of what was left out."""
    for file in report.files:
        first = file.problems[0] if file.problems else file.path
        if file.status == "failed":
            _log.warn(f"{first}; the file has failed")
        elif file.rejected_records:
            records = "1 record is" if file.rejected_records == 1 else f"{file.rejected_records} records are"
            _log.warn(f"{first}; {records} set aside")
    return report
