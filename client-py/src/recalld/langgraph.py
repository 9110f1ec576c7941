"""A LangGraph store on recalld. It needs the extra `langgraph`.

An item is a session, named by a hash of its namespace and key. It is stored as messages, since the daemon would merge
and replace memories. The first message's text is what a query searches. The item itself is packed into the messages'
metadata, so that it comes back as it was put. Masking that could break its JSON, so the value is masked first.
"""

import asyncio
import contextlib
import hashlib
import json
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timezone
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)
from langgraph.store.memory import InMemoryStore

from recalld import Client, NotFoundError, v1

# The daemon's limits: 16 KiB of metadata, less room for the labels, 200 hits, and 10,000 texts.
_PART, _MOST_HITS, _MOST_TEXTS = 12_000, 200, 10_000
_NO_TEXT = "-"


class RecalldStore(BaseStore):
    """Keeps every namespace under one recalld user, which should hold nothing else.

    Credentials in values are masked as in any message, unless `mask_credentials` is off.
    """

    def __init__(
        self, client: Client | None = None, *, user_id: str = "langgraph", mask_credentials: bool = True
    ) -> None:
        self._client, self._user_id, self._masks = client or Client(), user_id, mask_credentials

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Runs the operations in order."""
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        match op:
            case GetOp():
                return self._get(_session(op.namespace, op.key))
            case PutOp():
                self._put(op)
                return None
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return _in_memory(self._under(())).batch([op])[0]

    def _messages(self, session: str) -> list[v1.Message]:
        return list(self._client.list_messages(user_id=self._user_id, session_id=session))

    def _get(self, session: str) -> Item | None:
        return next(_items(self._messages(session)), None)

    def _under(self, prefix: tuple[str, ...]) -> Iterator[Item]:
        labelled = {"metadata": _label(prefix)}
        return _items(self._client.list_messages(user_id=self._user_id, filter=labelled, page_size=1000))

    def _put(self, op: PutOp) -> None:
        """The new version is durable before the old ones are erased. Of racing puts, the last to be stored stays."""
        session = _session(op.namespace, op.key)
        if op.value is None:
            self._client.forget(user_id=self._user_id, session_id=session, entire=v1.ENTIRE_SESSION)
            return
        if self._masks:
            op = op._replace(value=self._masked(dict(op.value)))
        earlier = self._get(session)
        self._client.ingest(_packed(op, earlier), user_id=self._user_id, session_id=session)
        while messages := self._messages(session):
            stale = [it.id for it in messages if it.metadata["version"] != messages[-1].metadata["version"]]
            # A racing put may have erased some of them.
            with contextlib.suppress(NotFoundError):
                if stale:
                    self._client.forget(stale, user_id=self._user_id)
                return

    def _masked(self, value: dict[str, Any]) -> Any:
        """Each text or whole number is read after its key, which may be all that shows it to be a credential."""
        texts = list[str]()
        _map_leaves(value, lambda label, leaf: texts.append(f"{label}{leaf}"))
        batches = (texts[at : at + _MOST_TEXTS] for at in range(0, len(texts), _MOST_TEXTS))
        answers = (text for batch in batches for text in self._client.mask(batch).texts)

        def masked(label: str, leaf: str | int) -> str | int:
            answer = next(answers)
            # The key may have been masked too, and is no part of the value.
            words = answer.removeprefix(label) if answer.startswith(label) else answer.partition(": ")[2]
            return leaf if words == str(leaf) else words

        return _map_leaves(value, masked)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Ranked items come first, and then the others under the prefix, newest first and with no score."""
        end, found = op.offset + op.limit, dict[tuple[tuple[str, ...], str], SearchItem]()

        def take(items: list[Item], score: float | None) -> None:
            for it in _passing(items, op.filter):
                scored = SearchItem(it.namespace, it.key, it.value, it.created_at, it.updated_at, score)
                found.setdefault((it.namespace, it.key), scored)

        for hit in self._hits(op):
            if len(found) < end and (item := self._get(hit.session_id)):
                take([item], hit.relevance)
        if len(found) < end:
            take(sorted(self._under(op.namespace_prefix), key=lambda it: it.updated_at, reverse=True), None)
        return list(found.values())[op.offset : end]

    def _hits(self, op: SearchOp) -> Iterable[v1.Hit]:
        if not (op.query and op.query.strip()):
            return ()
        return self._client.recall(
            op.query,
            user_id=self._user_id,
            limit=_MOST_HITS if op.filter else min(op.offset + op.limit, _MOST_HITS),
            min_relevance=0,
            token_budget=0,
            filter={"metadata": _label(op.namespace_prefix) | {"indexed": "yes"}},
        ).hits


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _session(namespace: tuple[str, ...], key: str) -> str:
    return _digest(*namespace, key)


def _label(prefix: tuple[str, ...]) -> dict[str, str]:
    return {f"under{len(prefix)}": _digest(*prefix)}


def _map_leaves(value: Any, change: Callable[[str, str | int], object], label: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _map_leaves(entry, change, f"{key}: ") for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_map_leaves(entry, change, label) for entry in value]
    return change(label, value) if isinstance(value, str | int) and not isinstance(value, bool) else value


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _strings(entry)
    elif isinstance(value, str):
        yield value


def _packed(op: PutOp, earlier: Item | None) -> Iterator[v1.NewMessage]:
    now, value = datetime.now(timezone.utc), dict(op.value or {})
    created = earlier.created_at if earlier else now
    item = Item(value=value, key=op.key, namespace=op.namespace, created_at=created, updated_at=now)
    data = zlib.compress(json.dumps(item.dict()).encode()).hex()
    labels = {"version": secrets.token_hex(8)}
    for depth in range(len(op.namespace) + 1):
        labels |= _label(op.namespace[:depth])
    texts = (
        _strings(value) if op.index is None else (it for path in op.index or () for it in get_text_at_path(value, path))
    )
    # The daemon skips a message that holds only a pasted context block, so the text never stands alone.
    text = "\n".join(texts).strip()
    for start in range(0, len(data), _PART):
        indexed = {"indexed": "yes"} if text and not start else {}
        content = f"{_NO_TEXT} {text}" if indexed else _NO_TEXT
        yield v1.NewMessage(
            role="assistant", content=content, metadata=labels | indexed | {"part": data[start : start + _PART]}
        )


def _items(messages: Iterable[v1.Message]) -> Iterator[Item]:
    """The latest version of each item. Messages come in the order they were stored, and a version is one request."""
    latest: dict[str, tuple[str, list[str]]] = {}
    for message in messages:
        version = message.metadata["version"]
        if message.session_id not in latest or latest[message.session_id][0] != version:
            latest[message.session_id] = version, []
        latest[message.session_id][1].append(message.metadata["part"])
    for _, parts in latest.values():
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(bytes.fromhex("".join(parts)))
        # An item that was erased between two pages of the listing is cut short.
        if unpacker.eof:
            yield Item(**json.loads(text))


def _in_memory(items: Iterable[Item]) -> InMemoryStore:
    """LangGraph's own store, whose rules for filters and wildcards then hold here too."""
    store = InMemoryStore()
    store.batch([PutOp(it.namespace, it.key, it.value) for it in items])
    return store


def _passing(items: list[Item], conditions: dict[str, Any] | None) -> list[Item]:
    if not conditions:
        return items
    kept = {(it.namespace, it.key) for it in _in_memory(items).search((), filter=conditions, limit=len(items))}
    return [it for it in items if (it.namespace, it.key) in kept]
