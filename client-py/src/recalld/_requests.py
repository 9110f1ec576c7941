"""Turns a method's arguments into its request."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, MutableSequence
from datetime import datetime
from functools import cache
from typing import Any, Protocol, TypeAlias, TypeVar

from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from recalld import v1
from recalld._errors import Code, of_code


class SdkObject(Protocol):
    """A message or content block of the OpenAI or Anthropic SDK."""

    def model_dump(self) -> dict[str, Any]: ...


Turn: TypeAlias = Mapping[str, Any] | SdkObject | v1.NewMessage
Statement: TypeAlias = str | Mapping[str, Any] | v1.NewMemory
Request = TypeVar("Request", bound=Message)

_SCOPE = frozenset(v1.Scope.DESCRIPTOR.fields_by_name)
_NOT_EDITS = _SCOPE | {"id", "expected_revision"}


def build(kind: type[Request], arguments: Mapping[str, Any]) -> Request:
    """`arguments` may be a method's `locals()`. `None` leaves a field unset."""
    given = {name: value for name, value in arguments.items() if value is not None and name not in ("self", "timeout")}
    # The daemon passes over an empty field unless a mask names it, but whoever wrote `metadata={}` meant to clear it.
    if kind is v1.UpdateRequest and any(value in ("", {}) for value in given.values()):
        given.setdefault("update_mask", [name for name in given if name not in _NOT_EDITS])
    lists, is_scoped = _shape(kind.DESCRIPTOR.name)
    request, name = kind(), ""
    try:
        for name, value in given.items():
            if is_scoped and name in _SCOPE:
                setattr(request.scope, name, value)  # type: ignore[attr-defined]
            elif name in lists:
                read = _ENTRIES.get(name, _plain)
                request.MergeFrom(kind(**{name: [read(entry) for entry in _each(value)]}))
            else:
                value = FieldMask(paths=_each(value)) if name == "update_mask" else _plain(value)
                request.MergeFrom(kind(**{name: value}))
    except (TypeError, ValueError) as error:
        problem = f"{name}: this {type(given[name]).__name__} cannot be sent: {error}"
        raise of_code(Code.INVALID_ARGUMENT, problem, "ERROR_REASON_INVALID_FIELD", name) from error
    return request


@cache
def _shape(request: str) -> tuple[frozenset[str], bool]:
    """The request's repeated fields, and whether it has a scope."""
    empty = getattr(v1, request)()
    names = empty.DESCRIPTOR.fields_by_name
    return frozenset(name for name in names if isinstance(getattr(empty, name), MutableSequence)), "scope" in names


def _each(value: Any) -> Iterable[Any]:
    """One entry stands for a list of one. Left alone, a string would be read as its letters."""
    is_one = isinstance(value, str | int | Mapping | Message) or hasattr(value, "model_dump")
    return [value] if is_one else value


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    return value


def _dumped(value: Any) -> Any:
    """What JSON can hold, for a value that it cannot."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(value, datetime | Mapping):
        return _plain(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    raise TypeError(f"a message holds a {type(value).__name__}, which is not JSON")


def _message(turn: Any) -> v1.NewMessage:
    """The daemon knows a message again by its id or its time. One with neither gets an id, so that a retry is safe."""
    if isinstance(turn, v1.NewMessage):
        message = v1.NewMessage()
        message.CopyFrom(turn)
        fields = json.loads(turn.json or "{}")
    else:
        fields = _dumped(turn) if hasattr(turn, "model_dump") else turn
        message = v1.NewMessage(json=json.dumps(fields, ensure_ascii=False, default=_dumped))
    if not isinstance(fields, Mapping):
        raise TypeError('a message is like {"role": "user", "content": "..."}')
    if not (message.id or message.time or fields.get("id") or fields.get("time")):
        message.id = secrets.token_hex(8)
    return message


def _memory(statement: Statement) -> Any:
    return {"content": statement} if isinstance(statement, str) else _plain(statement)


_ENTRIES: dict[str, Callable[[Any], Any]] = {"messages": _message, "memories": _memory}
