"""Times the daemon on PostgreSQL beside sled, and measures what it costs the database.

    pg_virtualenv -t -o fsync=on python benches/postgres.py CASES.jsonl

Debian's pg_virtualenv makes a throwaway server, and names it in the PG* variables. The server's CPU time is read from
/proc, so it needs Linux. The table of users is first filled with a million rows, so that its indexes are as deep as
they would be.
"""

import os
import subprocess
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from typing import Any

from rig import USER, Daemon, Input, Latency, Texts, arguments, seconds_each, serving

CALLS = 300


def sql(statement: str) -> str:
    return subprocess.check_output(["psql", "-XAtqc", statement], text=True).strip()


def stored_bytes() -> int:
    """Of every table of the store, with its indexes and the room that dead rows have left in it."""
    sql("VACUUM ANALYZE")
    tables = "pg_tables JOIN recalld.stores ON schemaname = schema"
    return int(sql(f"SELECT sum(pg_total_relation_size(schema || '.' || tablename)) FROM {tables}"))


def server_seconds() -> dict[str, float]:
    """The CPU time of each of the server's processes, its background ones too."""
    pids = sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()").split()
    files = {pid: Path(f"/proc/{pid}/schedstat") for pid in pids}
    return {pid: int(file.read_text().split()[0]) / 1e9 for pid, file in files.items() if file.exists()}


def cost(label: str, call: Callable[[Input], object], inputs: Iterable[Input]) -> None:
    wal, before = sql("SELECT pg_current_wal_insert_lsn()"), server_seconds()
    calls = len(seconds_each(call, inputs))
    cpu = sum(seconds - before.get(pid, 0) for pid, seconds in server_seconds().items())
    written = int(sql(f"SELECT pg_current_wal_insert_lsn() - '{wal}'"))
    print(f"{label:48}{cpu / calls * 1e3:.3f} ms of the server's CPU, {written / calls:,.0f} bytes of WAL")


def compare(label: str, daemons: dict[str, Daemon], call: Callable[[Daemon, str], object], texts: list[str]) -> None:
    """The daemons take turns, ten calls at a time, so that both meet the same noise."""
    times: dict[str, list[float]] = {name: [] for name in daemons}
    for start in range(0, len(texts), 10):
        for name, daemon in daemons.items():
            times[name] += seconds_each(partial(call, daemon), texts[start : start + 10])
    print(f"{label:48}" + "; ".join(f"{name} {Latency.of(seconds)}" for name, seconds in times.items()))


def recall(daemon: Daemon, query: str, user: str = USER) -> Any:
    return daemon.call("recall", user, query=query)


def say(daemon: Daemon, text: str, user: str = USER) -> Any:
    return daemon.call("ingest", user, "later", messages=[{"role": "user", "content": text}])


def measure_sizes(daemon: Daemon, texts: Texts, others: int) -> None:
    empty = stored_bytes()
    daemon.load(texts)
    history, length = stored_bytes() - empty, mean(len(text.encode()) for text in texts.contents)
    print(f"{f'A message of {length:.0f} bytes, with its memories':48}{history / len(texts.contents):,.0f} bytes")

    schema = sql("SELECT schema FROM recalld.stores")
    for number in range(CALLS):
        say(daemon, "Hello.", f"new-{number}")
    # Each user has one record beside their items, with its share of the indexes.
    row, indexes = "avg(pg_column_size(records)) FILTER (WHERE key = 0)", f"pg_indexes_size('{schema}.records')"
    account = float(sql(f"SELECT {row} + {indexes} / count(*) FROM {schema}.records"))
    before = stored_bytes()
    sql(
        f"INSERT INTO {schema}.users (epoch, number, owner, tenant_id, user_id) "
        f"SELECT 1, 1, uuid_send(id), 'others', id::text::bytea "
        f"FROM (SELECT gen_random_uuid() AS id FROM generate_series(1, {others})) AS ids"
    )
    print(f"{'A user with a UUID for an id':48}{(stored_bytes() - before) / others + account:,.0f} bytes")
    sql("CHECKPOINT")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--others", type=int, default=1_000_000, help="how many rows of other users there are")
    args = parser.parse_args()
    texts, more = Texts(args.cases, args.messages), Texts(args.cases, args.messages + 3 * CALLS)
    questions, said = texts.endless_questions(), iter(more.contents[args.messages :])
    url = "postgres://{PGUSER}@{PGHOST}:{PGPORT}/{PGDATABASE}".format_map(os.environ)
    flags = ["--upkeep-hours", "0", "--store", url]

    with serving(args.binary) as sled, serving(args.binary, flags) as daemon:
        tls = sql("SELECT bool_and(ssl) FROM pg_stat_ssl") == "t"
        print(f"PostgreSQL {sql('SHOW server_version')}, fsync {sql('SHOW fsync')}, {'with' if tls else 'no'} TLS")
        sled.load(texts)
        measure_sizes(daemon, texts, args.others)
        both = {"sled": sled, "PostgreSQL": daemon}
        compare("Warm Recall", both, recall, list(islice(questions, 1000)))
        compare("Ingest of one message", both, say, list(islice(said, CALLS)))

        cost("A warm Recall", lambda query: recall(daemon, query), islice(questions, CALLS))
        cost("An Ingest of one message", lambda text: say(daemon, text), islice(said, CALLS))
        cost(
            "A Forget of a small user", lambda n: daemon.call("forget", f"new-{n}", entire="ENTIRE_USER"), range(CALLS)
        )
        cost("An idle daemon, each second", time.sleep, [1] * 5)
        with serving(args.binary, flags) as other:
            in_turn = cycle([daemon, other])
            say(other, next(said))
            cost("An Ingest after another daemon's", lambda text: say(next(in_turn), text), said)
        # With no cache, a call on another user unloads this one.
        with serving(args.binary, [*flags, "--cache-mib", "0"]) as cold:
            cost(
                f"Loading a user of {len(more.contents):,} messages",
                lambda query: (recall(cold, query), recall(cold, query, "nobody")),
                islice(questions, 20),
            )


if __name__ == "__main__":
    main()
