"""The `plait` command, which a wheel carries as a program of its own."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and a program inherits that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / "plait", ["plait", *sys.argv[1:]])


if __name__ == "__main__":
    main()
