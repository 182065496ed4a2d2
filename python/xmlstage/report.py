"""What a run did."""

from dataclasses import dataclass, field
from typing import Any, Literal

from xmlstage import _log


@dataclass(frozen=True)
class Problem:
    """Something that is wrong in a file, and where.

    Attributes:
        file: The input, as it was given.
        member: The document within an archive.
        line: From 1; 0 if it is not known.
        column: In characters from 1; 0 if it is not known.
        path: Such as `/orders/order/@number`.
        rule: The rule that is broken, such as `maxLength`. This is the field for a program to match on.
        message: For a person. Its wording may change.
        hint: What would get past it, in terms of the command's flags.
        count: For a warning, how often it came up.
    """

    file: str
    member: str | None
    line: int
    column: int
    path: str
    rule: str
    message: str
    hint: str | None
    count: int

    def __str__(self) -> str:
        place = self.file if self.member is None else f"{self.file}/{self.member}"
        if self.line:
            place += f":{self.line}:{self.column}" if self.column else f":{self.line}"
        text = ": ".join(part for part in (place, self.path, self.message) if part)
        if self.count > 1:
            text += f" ({self.count} times)"
        if self.hint:
            text += f" (hint: {self.hint})"
        return _log.printable(text)


@dataclass(frozen=True)
class FileReport:
    """What became of one file.

    Attributes:
        path: The input, as it was given.
        load_id: The `_load_id` of its rows. For a skipped file, that of the file which it repeats.
        status: How far it got.
        reason: Why it was skipped.
        rejected_records: How many records `on_error="reject-record"` has rejected.
        problem_count: How many problems it has in all.
        problems: The first 100 of them.
        warnings: The first occurrence of each thing that did not stop it.
    """

    path: str
    load_id: int | None
    status: Literal["valid", "staged", "loaded", "skipped", "failed"]
    reason: str | None
    rejected_records: int
    problem_count: int
    problems: list[Problem]
    warnings: list[Problem]


@dataclass(frozen=True)
class Counts:
    """What became of a table's rows. `stale` ones were left out by a watermark or an older version."""

    inserted: int
    updated: int
    deleted: int
    unchanged: int
    stale: int


@dataclass(frozen=True)
class Report:
    """What a run did.

    Attributes:
        files: In the order in which they were taken.
        tables: By the names of the tables.
        json: All that the command's `--json` prints, such as the counts of values and a dry run's `changes`.
    """

    files: list[FileReport]
    tables: dict[str, Counts]
    json: dict[str, Any] = field(repr=False)

    @property
    def is_clean(self) -> bool:
        """Whether no file failed and no record was rejected."""
        return all(file.status != "failed" and file.rejected_records == 0 for file in self.files)

    @property
    def problems(self) -> list[Problem]:
        """The listed problems of all files."""
        return [problem for file in self.files for problem in file.problems]


def _problem(file: str, json: dict[str, Any]) -> Problem:
    return Problem(
        file=file,
        member=json.get("member"),
        line=json["line"],
        column=json["column"],
        path=json["path"],
        rule=json["rule"],
        message=json["message"],
        hint=json.get("hint"),
        count=json.get("count", 1),
    )


def _file(json: dict[str, Any]) -> FileReport:
    path = json["path"]
    return FileReport(
        path=path,
        load_id=json["load_id"],
        status=json["status"],
        reason=json.get("reason"),
        rejected_records=json["rejected_records"],
        problem_count=json["problem_count"],
        problems=[_problem(path, problem) for problem in json["problems"]],
        warnings=[_problem(path, warning) for warning in json["warnings"]],
    )


def _report(json: dict[str, Any]) -> Report:
    tables = {name: Counts(**counts) for name, counts in json["tables"].items()}
    return Report(files=[_file(file) for file in json["files"]], tables=tables, json=json)
