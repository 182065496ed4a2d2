"""`convert` and `load` on PySpark's executors, with the result of one process.

Every executor needs this package, and reaches a bucket with its own credentials. A path must be the same on all. The
feed and its XSDs travel with the job. Spark schedules and retries the tasks. A bad file fails no job: it is logged, and
the report tells of it.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from xmlstage import _isolation, _native
from xmlstage._arguments import Key, StrPath, as_flags, database, listed, open_feed
from xmlstage._calls import Call, log_losses, parse_report
from xmlstage.report import Report

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["convert", "load"]


def convert(
    spark: "SparkSession",
    inputs: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    force: bool = False,
    as_delivered: bool = False,
    **keys: Key,
) -> Report:
    """Writes `out/TABLE/*.parquet`, as `xmlstage.convert` does. Where keys repeat, the driver merges."""
    feed = open_feed(keys, as_delivered=as_delivered)
    paths = _paths(inputs)
    call = Call[str](feed)
    cluster = _OnCallingThread(_Cluster(spark), call)
    return log_losses(parse_report(call.run(lambda: feed.convert_on(cluster, paths, os.fspath(out), force))))


def load(spark: "SparkSession", inputs: StrPath | Iterable[StrPath], db: StrPath | None = None, **keys: Key) -> Report:
    """Loads files into a database, as `xmlstage.load` does. The executors stage them, and the driver merges."""
    flags = as_flags(keys)
    paths = _paths(inputs)
    url = database(db)
    cluster = _Cluster(spark)
    if _isolation.is_needed(url):
        text = _isolation.call("load_on", flags, paths, url, cluster.slots, paths=flags, cluster=cluster)
    else:
        feed = _native.Feed(flags)
        call = Call[str](feed)
        text = call.run(lambda: feed.load_on(_OnCallingThread(cluster, call), paths, url))
    return log_losses(parse_report(text))


def _paths(inputs: StrPath | Iterable[StrPath]) -> list[str]:
    paths = []
    for source in listed(inputs):
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"on Spark an input is a path or a URL, not {type(source).__name__}")
        paths.append(os.fspath(source))
    return paths


def _run_task(job: str, task: str) -> str:
    # Spark reuses its Python workers, so an earlier task may have left the database open in this one.
    if _isolation.is_needed(_native.database_of(job)):
        return _isolation.call("run_task", job, task)
    return _native.run_task(job, task)


class _Cluster:
    """What the native driver calls back."""

    def __init__(self, spark: "SparkSession") -> None:
        self._context = spark.sparkContext
        self.slots: int = self._context.defaultParallelism

    def run(self, job: str, tasks: list[str]) -> list[str]:
        shared, run_task = self._context.broadcast(job), _run_task
        try:
            return self._context.parallelize(tasks, len(tasks)).map(lambda task: run_task(shared.value, task)).collect()
        finally:
            shared.destroy()

    def distinct(self, files: list[str], folder: str) -> list[tuple[str, int]]:
        # It imports pyarrow, which the command has no use for.
        from xmlstage._dimensions import distinct

        return distinct(self._context, files, folder)


class _OnCallingThread:
    """A cluster for a native driver in this process, which runs on a thread of its own."""

    def __init__(self, cluster: _Cluster, call: Call[str]) -> None:
        self._cluster = cluster
        self._call = call
        self.slots = cluster.slots

    def run(self, job: str, tasks: list[str]) -> list[str]:
        return self._call.on_calling_thread(lambda: self._cluster.run(job, tasks))

    def distinct(self, files: list[str], folder: str) -> list[tuple[str, int]]:
        return self._call.on_calling_thread(lambda: self._cluster.distinct(files, folder))
