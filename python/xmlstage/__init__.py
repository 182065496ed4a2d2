"""Reads XML feeds into Arrow tables, Parquet files or a database: every value exactly, or a report of which one it
did not, where and why.

    tables = xmlstage.read("statements/", preset="camt")
    report = xmlstage.load("drop/", feed="feed.toml", db="postgres://localhost/warehouse")

An input is a file, a folder, a URL or a binary file object, or a list of them. A function that reads inputs takes the
flags of `xmlstage load` as keyword arguments: `feed`, feed keys such as `xsd`, `preset`, `infer` and `on_error`, and
limits such as `max_depth`. A flag that may be given several times takes a list; `types` and `rows` take a dict.

Warnings go to the logger `xmlstage`. Every call releases the GIL, and stops on Ctrl-C. A SQLite database is
opened in a child process, so this one may keep it open through `sqlite3`, pandas or SQLAlchemy.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Literal

from xmlstage import _isolation, _native, spark
from xmlstage._arguments import Input, Inputs, Key, StrPath, as_flags, database, listed, open_feed
from xmlstage._calls import Call, log_losses, parse_report
from xmlstage._database import Diff, Load, Overview, Undone, diff, export, status, undo
from xmlstage.errors import Error, FileError, TransientError, UsageError
from xmlstage.report import Counts, FileReport, Problem, Report

if TYPE_CHECKING:
    import pyarrow

__version__: str = _native.VERSION
__all__ = [
    "Counts",
    "Diff",
    "Error",
    "FileError",
    "FileReport",
    "Load",
    "Overview",
    "Problem",
    "Report",
    "TransientError",
    "Undone",
    "UsageError",
    "check",
    "convert",
    "diff",
    "export",
    "load",
    "read",
    "spark",
    "status",
    "undo",
]


def read(
    inputs: Input | Iterable[Input],
    *,
    as_delivered: bool = False,
    decimals: Literal["exact", "float"] = "exact",
    **keys: Key,
) -> "dict[str, pyarrow.Table]":
    """Returns the tables that `convert` would write, by their names, in memory.

    Records that `on_error="reject-record"` has rejected are in the table `_rejects`.

    Args:
        as_delivered: Give every row as it comes, without applying keys, versions and deletes.
        decimals: With `"float"`, each decimal becomes the nearest 64-bit float, which pandas and NumPy compute with.

    Raises:
        FileError: A file has failed. It has the located problems.
        UsageError: An argument, the feed or the XSD is wrong.
    """
    # The command, which imports this module too, has no use for it.
    import pyarrow

    if decimals not in ("exact", "float"):
        raise UsageError(f'decimals is "exact" or "float", not {decimals!r}')
    feed = open_feed(keys, as_delivered=as_delivered)
    with _opened(inputs) as opened:
        tables, text = Call[tuple[list[_native.Table], str]](feed).run(lambda: feed.read(opened.paths))
    report = parse_report(text, opened.as_given)
    if any(file.status == "failed" for file in report.files):
        raise FileError(report)
    log_losses(report)
    exact = {table.name: pyarrow.RecordBatchReader.from_stream(table).read_all() for table in tables}
    return exact if decimals == "exact" else {name: _with_floats(table) for name, table in exact.items()}


def _with_floats(table: "pyarrow.Table") -> "pyarrow.Table":
    """Leaves whole numbers as they are, since a long one is usually an id, which a float would round."""
    import pyarrow

    for index, field in enumerate(table.schema):
        if pyarrow.types.is_decimal(field.type) and field.type.scale > 0:
            # Arrow's direct cast is not always the nearest float.
            floats = table.column(index).cast(pyarrow.string()).cast(pyarrow.float64())
            table = table.set_column(index, field.with_type(pyarrow.float64()), floats)
    return table


def check(inputs: Input | Iterable[Input], **keys: Key) -> Report:
    """Validates files, with no database. A bad file raises nothing: the report tells of it.

    Raises:
        UsageError: An argument, the feed or the XSD is wrong.
    """
    feed = open_feed(keys)
    with _opened(inputs) as opened:
        return parse_report(Call[str](feed).run(lambda: feed.check(opened.paths)), opened.as_given)


def load(
    inputs: Input | Iterable[Input], db: StrPath | None = None, *, dry_run: bool = False, limit: int = 100, **keys: Key
) -> Report:
    """Loads files into a database. A bad file raises nothing: it is logged, and the report tells of it.

    Args:
        db: A SQLite path, a `postgres://` URL or a `mysql://` URL. By default `XMLSTAGE_DB`, or else `xmlstage.db`.
        dry_run: Change nothing, and list at most `limit` of the changes in `report.json["changes"]`.

    Raises:
        UsageError: An argument, the feed, the XSD or the database's set-up is wrong.
        TransientError: The database has failed. The files that were committed stay so, and the next call skips them.
    """
    flags = as_flags(keys)
    url = database(db)
    with _opened(inputs) as opened:
        if not _isolation.is_needed(url):
            feed = _native.Feed(flags)
            text = Call[str](feed).run(
                lambda: feed.dry_run(opened.paths, url, limit) if dry_run else feed.load(opened.paths, url)
            )
        elif dry_run:
            text = _isolation.call("dry_run", flags, opened.paths, url, limit, paths=opened.paths + flags)
        else:
            text = _isolation.call("load", flags, opened.paths, url, paths=opened.paths + flags)
    return log_losses(parse_report(text, opened.as_given))


def convert(
    inputs: Input | Iterable[Input], out: StrPath, *, force: bool = False, as_delivered: bool = False, **keys: Key
) -> Report:
    """Writes `out/TABLE/*.parquet`. A bad file raises nothing: it is logged, and the report tells of it.

    Args:
        force: Replace what an earlier run wrote in `out`.
        as_delivered: Give every row as it comes, without applying keys, versions and deletes.

    Raises:
        UsageError: An argument, the feed or the XSD is wrong, or `out` is not empty.
        TransientError: The disk or the network has failed.
    """
    feed = open_feed(keys, as_delivered=as_delivered)
    with _opened(inputs) as opened:
        text = Call[str](feed).run(lambda: feed.convert(opened.paths, os.fspath(out), force))
    return log_losses(parse_report(text, opened.as_given))


@contextmanager
def _opened(inputs: Input | Iterable[Input]) -> Iterator[Inputs]:
    with closing(Inputs()) as opened:
        for source in listed(inputs):
            opened.add(source)
        yield opened
