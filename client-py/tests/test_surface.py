"""The clients against the schema that the daemon was built with."""

import inspect
import keyword
import re
from pathlib import Path

import pytest

from recalld import AsyncClient, Client

SOURCES = [path.read_text() for path in (Path(__file__).parents[2] / "proto").rglob("*.proto")]
SCHEMA = re.sub(r"//.*", "", "\n".join(SOURCES))
CALLS = dict(re.findall(r"rpc (\w+)\((?:stream )?(\w+)\)", SCHEMA)) | {"RecallStream": "StreamOptions"}


def fields(message):
    body = re.search(rf"^message {message} {{(}}|.*?^}})", SCHEMA, re.MULTILINE | re.DOTALL)[1]
    return set(re.findall(r"(\w+) = \d+", body))


def parameters(client, call):
    name = re.sub("(?<=.)(?=[A-Z])", "_", call).lower()
    method = getattr(client, name + "_" * keyword.iskeyword(name))
    return [(it.name, it.kind, it.default) for it in inspect.signature(method).parameters.values()]


@pytest.mark.parametrize("call", sorted(CALLS.keys() - {"Backup", "BulkIngest"}))
def test_each_field_of_each_call_is_a_parameter(call):
    wanted = fields(CALLS[call])
    if "scope" in wanted:
        wanted = wanted - {"scope"} | fields("Scope")
    assert {name for name, *_ in parameters(Client, call)} == wanted | {"self", "timeout"}, "run client-py/generate.py"


def test_both_clients_take_the_same_arguments():
    assert "BulkIngest" in CALLS
    for call in CALLS:
        assert parameters(Client, call) == parameters(AsyncClient, call)
