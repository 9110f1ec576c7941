"""Measures the peak memory of `recalld import --dry-run` on generated files. It needs no daemon, and runs on Linux.

python benches/import_memory.py --megabytes 1000
"""

import argparse
import json
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

WORDS = "The shipment left the warehouse on Tuesday, and should arrive within the week. " * 4
TURNS = 20


def chatgpt() -> Iterator[str]:
    for n in count():
        mapping = {
            f"{n}-{turn}": {
                "parent": f"{n}-{turn - 1}" if turn else None,
                "message": {
                    "author": {"role": ("user", "assistant")[turn % 2]},
                    "create_time": 1_700_000_000 + n + turn,
                    "content": {"content_type": "text", "parts": [WORDS]},
                },
            }
            for turn in range(TURNS)
        }
        yield ("," if n else "[") + json.dumps({"id": str(n), "mapping": mapping})


def lines() -> Iterator[str]:
    for n in count():
        yield json.dumps({"role": "user", "content": WORDS, "time": 1_700_000_000 + n}) + "\n"


def table() -> Iterator[str]:
    yield "ticket id,customer id,created at,description\n"
    for n in count():
        yield f'{n},ana,2025-03-04 09:30:00,"{WORDS}"\n'


def write(path: Path, pieces: Iterator[str], size: int, end: str = "") -> Path:
    with path.open("w") as file:
        while size > 0:
            size -= file.write(next(pieces))
        file.write(end)
    return path


def measure(binary: Path, path: Path) -> None:
    command: list[str | Path] = [binary, "import", "--dry-run", "--json", "--user", "ana", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status or process.stdout is None:
            raise SystemExit(f"{path.name} was not read")
        messages = json.load(process.stdout)["messages"]
    seconds = usage.ru_utime + usage.ru_stime
    print(
        f"{path.name:20} {messages:>9} messages {usage.ru_maxrss / 1024:6.1f} MiB {seconds:7.1f} s of CPU", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/recalld")
    arguments = parser.parse_args()
    size = arguments.megabytes * 10**6
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        array = write(folder / "conversations.json", chatgpt(), size, "]")
        with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(array, array.name)
        log, tickets = write(folder / "log.jsonl", lines(), size), write(folder / "tickets.csv", table(), size)
        for path in (array, folder / "export.zip", log, tickets):
            measure(arguments.binary, path)


if __name__ == "__main__":
    main()
