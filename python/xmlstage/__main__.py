"""The `xmlstage` command."""

import os
import sys
from pathlib import Path

from xmlstage import _child, _isolation


def main() -> None:
    if os.name != "posix" or _is_whole_process():
        _child.run_command_line()
    # The caller, such as a notebook's `%run`, may have the database open.
    sys.exit(_isolation.run_command_line(sys.argv[1:]))


def _is_whole_process() -> bool:
    """Whether Python was started for this command, by its script or by `-m xmlstage`."""
    program, *arguments = sys.orig_argv[-len(sys.argv) :] or [""]
    return Path(program).name == "xmlstage" and arguments == sys.argv[1:]


if __name__ == "__main__":
    main()
