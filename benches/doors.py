"""Times a recall through every door, and every other call through JSON, on a small input and a large one.

    cargo build --release && npm --prefix client-ts run build
    python benches/doors.py CASES.jsonl

A small input is one question, and a large one 2,000 bytes of messages before a question. None repeats. The hook and the
command line start a process each time. Streams and the gateway have benchmarks of their own.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from recalld import Client
from rig import ROOT, USER, Daemon, Latency, Texts, arguments, post, seconds_each, serving

LARGE_BYTES = 2000
MCP_OPENING: list[dict[str, object]] = [
    {
        "id": 0,
        "method": "initialize",
        "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": USER, "version": "0"}},
    },
    {"method": "notifications/initialized"},
]
# Its first argument is the address. It reads a query on each line, and answers with the seconds that the call took.
NODE = """
const memory = new (require("./client-ts").Client)(process.argv[1]);
require("node:readline").createInterface(process.stdin).on("line", async (line) => {
  const [query, started] = [JSON.parse(line), performance.now()];
  await memory.recall(query, { userId: "bench" });
  console.log((performance.now() - started) / 1000);
});
"""

Door = Callable[[list[str]], list[float]]


@contextmanager
def talking(command: list[str]) -> Iterator[Callable[..., str]]:
    """Sends lines of JSON to a process, and reads one line."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:

        def ask(*messages: object) -> str:
            print(*map(json.dumps, messages), sep="\n", file=process.stdin, flush=True)
            return next(iter(process.stdout or []))

        yield ask


def tool_call(query: str) -> dict[str, object]:
    params = {"name": "recall", "arguments": {"query": query}}
    return {"jsonrpc": "2.0", "id": time.monotonic_ns() % 2**31, "method": "tools/call", "params": params}


def succeeded(answer: str) -> None:
    if json.loads(answer)["result"].get("isError"):
        raise RuntimeError(answer)


@contextmanager
def doors(daemon: Daemon, binary: Path) -> Iterator[dict[str, Door]]:
    flags = ["--server", daemon.address, "--user", USER]
    with (
        Client(daemon.address) as client,
        talking(["node", "-e", NODE, daemon.address]) as node,
        talking([str(binary), "mcp", "--no-start", *flags]) as mcp,
        tempfile.TemporaryDirectory() as home,
    ):
        mcp(*({"jsonrpc": "2.0", **message} for message in MCP_OPENING))

        def run(*words: str, given: str) -> None:
            environment = os.environ | {"XDG_STATE_HOME": home}
            done = subprocess.run(
                [binary, *words, *flags], check=False, input=given.encode(), capture_output=True, env=environment
            )
            if done.returncode or (words[0] == "hook" and done.stderr):
                raise RuntimeError(done.stderr)

        def prompt(query: str) -> str:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": home, "prompt": query}
            return json.dumps(event | {"transcript_path": f"{home}/s.jsonl"})

        def mcp_over_http(query: str) -> None:
            succeeded(post(daemon.http, f"/mcp?user={USER}", json.dumps(tool_call(query)).encode()).read().decode())

        calls: dict[str, Callable[[str], object]] = {
            "Python client": lambda query: client.recall(query, user_id=USER),
            "JSON": lambda query: daemon.call("recall", query=query),
            "MCP over HTTP": mcp_over_http,
            "MCP on stdio": lambda query: succeeded(mcp(tool_call(query))),
            "Hook": lambda query: run("hook", "--no-start", given=prompt(query)),
            "Command line": lambda query: run("recall", "-", given=query),
        }
        timed: dict[str, Door] = {name: partial(seconds_each, call) for name, call in calls.items()}
        yield {"TypeScript client": lambda queries: [float(node(query)) for query in queries], **timed}


def other_calls(daemon: Daemon) -> dict[str, Callable[[str], object]]:
    ids = [it["id"] for it in daemon.call("list", page_size=400)["memories"]]
    return {
        "GetContext": lambda text: daemon.call("get_context", query=text),
        "CheckReply": lambda text: daemon.call("check_reply", reply=f"As we agreed, {text}"),
        "Ingest, one message": lambda text: daemon.call("ingest", messages=[{"role": "user", "content": text}]),
        "Update": lambda text: daemon.call("update", id=ids[0], content=text),
        "Forget, one memory": lambda _: daemon.call("forget", ids=[ids.pop()]),
        "List": lambda _: daemon.call("list"),
        "Recall with rerank": lambda text: daemon.call("recall", query=text, rerank=True),
    }


def main() -> None:
    args = arguments(__doc__).parse_args()
    texts = Texts(args.cases, args.messages)
    small, prose = texts.endless_questions(), " ".join(texts.contents)
    large = (f"{prose[n * 97 :][:LARGE_BYTES]} {question}" for n, question in enumerate(small))

    def report(name: str, door: Door, count: int) -> None:
        door([next(small)])
        latencies = (Latency.of(door(list(islice(inputs, n)))) for inputs, n in ((small, count), (large, count // 5)))
        print("{:22}small: {}; large: {}".format(name, *latencies), flush=True)

    with serving(args.binary) as daemon:
        daemon.load(texts)
        print(f"{len(texts.contents)} messages, {os.cpu_count()} cores")
        with doors(daemon, args.binary) as opened:
            for name, door in opened.items():
                report(name, door, 300)
        for name, call in other_calls(daemon).items():
            report(name, partial(seconds_each, call), 10 if "rerank" in name else 50)


if __name__ == "__main__":
    main()
