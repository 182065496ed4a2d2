"""The exceptions of xmlstage."""

from xmlstage.report import Problem, Report

_LISTED = 10


class Error(Exception):
    """The base of all of them."""


class UsageError(Error):
    """An argument, the feed, the XSD or the database's set-up must change."""


class TransientError(Error):
    """The database, the disk or the network has failed, and trying again may help."""


class FileError(Error):
    """Files have failed, or records were rejected.

    Attributes:
        report: The whole run's report.
        problems: What is wrong, each with its file, line, column and path.
    """

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
        self.problems: list[Problem] = report.problems

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:_LISTED]]
        more = sum(file.problem_count for file in self.report.files) - len(lines)
        if more > 0:
            lines.append(f"and {more} more")
        return "\n".join(lines)
