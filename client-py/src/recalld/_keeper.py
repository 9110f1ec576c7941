"""Runs the command in its arguments, and stops it when stdin gives a byte or closes.

The system closes that pipe however the program at its other end dies, so the command is never left an orphan.
"""

import os
import subprocess
import sys
import threading

# The daemon gives the calls under way ten seconds.
_GRACE = 15


def main() -> None:
    daemon = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def stop_when_told() -> None:
        os.read(0, 1)
        daemon.terminate()
        try:
            daemon.wait(_GRACE)
        except subprocess.TimeoutExpired:
            daemon.kill()

    threading.Thread(target=stop_when_told, daemon=True).start()
    sys.exit(daemon.wait())


if __name__ == "__main__":
    main()
