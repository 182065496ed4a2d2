"""The calls on a database that has been loaded: `status`, `diff`, `undo` and `export`."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from xmlstage import _isolation, _native
from xmlstage._arguments import StrPath, as_flags, database
from xmlstage._calls import log_losses, parse_report
from xmlstage.report import Counts, Report


@dataclass(frozen=True)
class Load:
    """One attempt to load a file, as the ledger has it.

    Attributes:
        feed: `None` for a file that failed before its feed was known.
        started_at: In UTC, as ISO 8601.
        reason: Why it failed or was skipped.
        tables: What it changed, by the names of the tables.
    """

    id: int
    feed: str | None
    file_name: str
    status: str
    rejected_records: int
    started_at: str
    reason: str | None
    tables: dict[str, Counts]


@dataclass(frozen=True)
class Overview:
    """The state of a database's feeds.

    Attributes:
        loads: Newest first.
        waiting: How many loads are staged and not yet merged.
        open_rejects: How many rejected records are open.
        alerts: With `check=True`, what needs attention. Empty if all is well.
        json: All that the command's `--json` prints, such as the watermarks.
    """

    loads: list[Load]
    waiting: int
    open_rejects: int
    alerts: list[str]
    json: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Diff:
    """What a load has changed.

    Attributes:
        changes: At most `limit` rows, each with its `table`, `action`, `key`, `old` and `new`.
        change_count: How many rows have changed in all.
    """

    load_id: int
    file_name: str
    tables: dict[str, Counts]
    changes: list[dict[str, Any]]
    change_count: int


@dataclass(frozen=True)
class Undone:
    """What an undo has done.

    Attributes:
        loads: The ids of the loads that were reverted, newest first.
        replayed: With `replay=True`, the report of the files that were loaded again.
    """

    loads: list[int]
    replayed: Report | None


def status(
    db: StrPath | None = None,
    *,
    name: str | None = None,
    status: str | Iterable[str] | None = None,
    since: str | date | timedelta | None = None,
    limit: int = 20,
    check: bool = False,
    max_age: str | timedelta | None = None,
) -> Overview:
    """Returns the recent loads.

    Args:
        name: Only this feed.
        status: Only the loads with this status, or with one of these.
        since: Only the loads that started within a time, such as `"24h"`, or since a date or time, by default in UTC.
        check: Fill `alerts` if a feed's last load has failed, a load waits, or rejects are open.
        max_age: With `check`, also if a feed has loaded nothing for this long.
    """
    statuses = status if status is None or isinstance(status, str) else list(status)
    keys = {"name": name, "status": statuses, "since": _time(since), "limit": limit, "max_age": _time(max_age)}
    found = json.loads(_call(db, "status", as_flags(keys) + (["--check"] if check else [])))
    loads = [
        Load(
            id=load["id"],
            feed=load["feed"],
            file_name=load["file_name"],
            status=load["status"],
            rejected_records=load["rejected_records"],
            started_at=load["started_at"],
            reason=load["reason"],
            tables=_counts(load["tables"] or {}),
        )
        for load in found["loads"]
    ]
    return Overview(loads, found["waiting"], found["open_rejects"], found.get("alerts", []), found)


def diff(load: int | None = None, db: StrPath | None = None, *, limit: int = 100) -> Diff:
    """Returns what a load has changed, with old and new values. By default, the last load.

    Raises:
        UsageError: There is no such load, or its changes are no longer known.
    """
    found = json.loads(_call(db, "diff", load, limit))
    return Diff(found["load_id"], found["file_name"], _counts(found["tables"]), found["changes"], found["change_count"])


def undo(
    load: int, db: StrPath | None = None, *, and_later: bool = False, replay: bool = False, force: bool = False
) -> Undone:
    """Takes a load back.

    Args:
        and_later: Take back the feed's later loads too.
        replay: Take back the later loads too, and load their files again. After an error, the same call finishes.
        force: Overwrite what others have changed in the load's rows since.

    Raises:
        UsageError: The load cannot be undone, or a later file is not where it was read or filed.
        TransientError: The database has failed.
    """
    found = json.loads(_call(db, "undo", load, and_later, replay, force))
    replayed = found["replayed"]
    return Undone(found["loads"], None if replayed is None else log_losses(parse_report(json.dumps(replayed))))


def export(out: StrPath, db: StrPath | None = None, *, name: str | None = None, force: bool = False) -> Report:
    """Writes the main tables to `out/TABLE/*.parquet`, in a folder or a bucket.

    Args:
        name: Only this feed's tables.
        force: Replace what an earlier run wrote in `out`.
    """
    return parse_report(_call(db, "export", os.fspath(out), name, force))


def _call(db: StrPath | None, method: str, *arguments: object) -> str:
    """A child process is used for a server too, since ending that process is what lets Ctrl-C stop the call."""
    url = database(db)
    if os.name == "posix":
        return _isolation.call("on_database", url, method, *arguments)
    return str(getattr(_native.Database(url), method)(*arguments))


def _time(value: str | date | timedelta | None) -> str | None:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return value.isoformat() if isinstance(value, date) else value


def _counts(tables: dict[str, dict[str, int]]) -> dict[str, Counts]:
    return {name: Counts(**counts) for name, counts in tables.items()}
