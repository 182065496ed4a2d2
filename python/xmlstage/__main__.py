"""The `xmlstage` command."""

import signal
import sys

from xmlstage import _native


def main() -> None:
    # The program handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command_line(["xmlstage", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
