# /// script
# requires-python = ">=3.10,<3.13"
# dependencies = ["grpcio-tools==1.62.3", "mypy-protobuf==3.6.0", "protobuf==4.25.8"]
# ///
"""Writes src/recalld/v1 from proto/: the messages, the stub, and the methods of both clients.

    uv run client-py/generate.py [--check]

The generator is old on purpose: its code runs on any newer protobuf, and on no older one.
"""

import argparse
import keyword
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet, MethodDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

HERE = Path(__file__).resolve().parent
PROTO, TARGET = HERE.parent / "proto", HERE / "src/recalld/v1"


@dataclass
class Call:
    """`positional` names the fields that need no keyword. Only a call that `reads` is sent again when in doubt."""

    positional: str = ""
    reads: bool = False


# A new call needs a line here. `None` marks one whose method is written in _client.py.
CALLS = {
    "Ingest": Call("messages"),
    "BulkIngest": None,
    "Recall": Call("query", reads=True),
    "GetContext": Call("query", reads=True),
    "RecallStream": Call(),
    "CheckReply": Call("reply", reads=True),
    "Mask": Call("texts", reads=True),
    "Diagnose": Call("query", reads=True),
    "Update": Call("id content"),
    "Confirm": Call("id yes"),
    "Review": Call(reads=True),
    "AnswerReview": Call("id yes"),
    "Forget": Call("ids"),
    "EndSession": Call(),
    "Upkeep": Call(),
    "Backup": None,
    "Refine": Call(),
    "GetPending": Call(reads=True),
    "Get": Call("id", reads=True),
    "History": Call("id", reads=True),
    "List": Call(reads=True),
    "ListMessages": Call(reads=True),
    "ListSessions": Call(reads=True),
    "ListProjects": Call(reads=True),
    "ListUsers": Call(reads=True),
    "GetBoard": Call(reads=True),
    "GetProfile": Call(reads=True),
    "GetOverview": Call(reads=True),
    "GetAccess": Call(reads=True),
    "GetSettings": Call(reads=True),
    "UpdateSettings": Call("settings"),
    "Export": Call(reads=True),
    "Import": Call("records"),
}

SCALARS = {Field.TYPE_STRING: "str", Field.TYPE_BYTES: "bytes", Field.TYPE_BOOL: "bool"}
SCALARS |= {Field.TYPE_FLOAT: "float", Field.TYPE_DOUBLE: "float"}
# What _requests.py takes in place of these messages.
TAKEN_AS = {"NewMessage": "Turn", "NewMemory": "Statement", "FieldMask": "Iterable[str]"}
TIME = re.compile(r"time|as_of|since|until|\w+_at")
BANNER = "# Written by client-py/generate.py from proto/. Do not edit.\n"
IMPORTS = """
from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from recalld import v1
from recalld._connection import {0}Connection
from recalld._listing import {0}Listing
from recalld._requests import Statement, Turn
from recalld._stream import {0}RecallStream


class {0}Calls({0}Connection):"""


class Schema:
    """The compiled proto files, with the comment on each call and field."""

    def __init__(self, files: FileDescriptorSet) -> None:
        self.files = [file for file in files.file if file.package == "recalld.v1"]
        self.messages = {message.name: message for file in self.files for message in file.message_type}
        self.methods = [method for file in self.files for service in file.service for method in service.method]
        self.comments: dict[str, str] = {}
        for file in self.files:
            for place in file.source_code_info.location:
                comment = " ".join(place.leading_comments.split()).replace("\\", "\\\\")
                match list(place.path):
                    case [file.SERVICE_FIELD_NUMBER, service, 2, n]:
                        self.comments[file.service[service].method[n].name] = comment
                    case [file.MESSAGE_TYPE_FIELD_NUMBER, message, 2, n]:
                        owner = file.message_type[message]
                        self.comments[f"{owner.name}.{owner.field[n].name}"] = comment


def short(type_name: str) -> str:
    return type_name.rpartition(".")[2]


def plain_type(field: Field) -> str:
    return f"v1.{short(field.type_name)}" if field.type_name else SCALARS.get(field.type, "int")


def argument_type(field: Field, owner: DescriptorProto) -> str:
    name, plain = short(field.type_name), plain_type(field)
    for entry in owner.nested_type:
        if entry.name == name and entry.options.map_entry:
            return f"Mapping[{plain_type(entry.field[0])}, {plain_type(entry.field[1])}]"
    if field.type == Field.TYPE_MESSAGE:
        one = TAKEN_AS.get(name, f"{plain} | Mapping[str, Any]")
    elif field.type == Field.TYPE_ENUM:
        one = f"{plain}.ValueType | str"
    else:
        one = "str | datetime" if plain == "str" and TIME.fullmatch(field.name) else plain
    return f"Iterable[{one}]" if field.label == Field.LABEL_REPEATED else one


def parameters(request: DescriptorProto, call: Call) -> Iterator[str]:
    fields = {field.name: f"{field.name}: {argument_type(field, request)} | None = None" for field in request.field}
    yield "self"
    yield from (fields.pop(name) for name in call.positional.split())
    yield "*"
    if fields.pop("scope", None):
        yield from ("user_id: str", "project: str | None = None", "session_id: str | None = None")
    yield from fields.values()
    yield "timeout: float | None = None"


def docstring(schema: Schema, method: MethodDescriptorProto, request: DescriptorProto) -> Iterator[str]:
    yield from textwrap.wrap(f'"""{schema.comments[method.name]}', 112)
    notes = [(field.name, note) for field in request.field if (note := schema.comments[f"{request.name}.{field.name}"])]
    yield from ("", "Args:") if notes else ()
    for name, note in notes:
        yield from textwrap.wrap(f"{name}: {note}", 112, initial_indent=" " * 4, subsequent_indent=" " * 8)
    yield '"""'


def method_source(schema: Schema, method: MethodDescriptorProto, call: Call, flavour: str) -> str:
    """One method of `Calls`, or of `AsyncCalls` when the flavour is `Async`."""
    request, response = (schema.messages[short(name)] for name in (method.input_type, method.output_type))
    arguments = f'"{method.name}", v1.{request.name}, locals(), reads={call.reads}'
    define = "def"
    if method.name == "RecallStream":
        request, gives = schema.messages["StreamOptions"], f"{flavour}RecallStream"
        body = f"{gives}(self, locals())"
    elif method.client_streaming or method.server_streaming:
        sys.exit(f"{method.name} streams: write its method in _client.py, and give it None in CALLS")
    elif any(field.name == "next_page_token" for field in response.field):
        items = next(field for field in response.field if field.label == Field.LABEL_REPEATED)
        gives = f"{flavour}Listing[{plain_type(items)}, v1.{response.name}]"
        body = f'{flavour}Listing(self, {arguments}, items="{items.name}")'
    else:
        define, wait = ("async def", "await ") if flavour else ("def", "")
        gives = f"v1.{response.name}"
        body = f"{wait}self._call({arguments}, gives={gives})"
    name = re.sub("(?<=.)(?=[A-Z])", "_", method.name).lower()
    lines = [
        f"{define} {name}{'_' * keyword.iskeyword(name)}(",
        *(f"    {parameter}," for parameter in parameters(request, call)),
        f") -> {gives}:",
        *(f"    {line}".rstrip() for line in docstring(schema, method, request)),
        f"    return {body}",
    ]
    return textwrap.indent("\n".join(lines), "    ")


def calls_source(schema: Schema, flavour: str) -> str:
    if unmatched := {method.name for method in schema.methods} ^ CALLS.keys():
        sys.exit(f"CALLS in {__file__} and the service differ in {', '.join(sorted(unmatched))}")
    methods = (method_source(schema, it, call, flavour) for it in schema.methods if (call := CALLS[it.name]))
    return BANNER + IMPORTS.format(flavour) + "\n" + "\n\n".join(methods) + "\n"


def exports_source(schema: Schema) -> str:
    lines = [BANNER + '"""Every message, enum and enum value of the API."""\n']
    for file in sorted(schema.files, key=lambda file: file.name):
        names = [message.name for message in file.message_type] + [enum.name for enum in file.enum_type]
        names += [value.name for enum in file.enum_type for value in enum.value]
        imports = "".join(f"    {name} as {name},\n" for name in names)
        lines.append(f"from recalld.v1.{Path(file.name).stem}_pb2 import (\n{imports})")
    return "\n".join(lines) + "\n"


def generate(root: Path) -> Path:
    def protoc(*arguments: str) -> None:
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}", *arguments], check=True)

    files, compiled, package = sorted(map(str, PROTO.rglob("*.proto"))), root / "schema", root / "recalld/v1"
    protoc(f"--python_out={root}", f"--mypy_out=quiet:{root}", f"-o{compiled}", "--include_source_info", *files)
    protoc(f"--grpc_python_out={root}", str(PROTO / "recalld/v1/service.proto"))
    stub = package / "service_pb2_grpc.py"
    # The rest of the file is for servers.
    client_side = stub.read_bytes().partition(b"\n\nclass MemoryServiceServicer")[0]
    stub.write_bytes(b"# mypy: ignore-errors\n" + client_side)
    schema = Schema(FileDescriptorSet.FromString(compiled.read_bytes()))
    (package / "__init__.py").write_bytes(exports_source(schema).encode())
    (package / "calls.py").write_bytes(calls_source(schema, "").encode())
    (package / "async_calls.py").write_bytes(calls_source(schema, "Async").encode())
    return package


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the code is out of date")
    check = parser.parse_args().check
    with tempfile.TemporaryDirectory() as root:
        package = generate(Path(root))
        if check:
            fresh, kept = ({(it.name, it.read_bytes()) for it in folder.glob("*.py*")} for folder in (package, TARGET))
            if stale := sorted({name for name, _ in fresh ^ kept}):
                sys.exit(f"out of date: {', '.join(stale)}; run `uv run client-py/generate.py`")
        else:
            shutil.rmtree(TARGET, ignore_errors=True)
            shutil.copytree(package, TARGET)


if __name__ == "__main__":
    main()
