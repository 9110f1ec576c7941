"""The official MCP Python SDK drives both transports, with and without the `initialize` handshake."""

import asyncio
import os
import re
import signal
import socket
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters


@pytest.fixture(params=["stdio", "http"])
def server(request, binary, daemon, user, tmp_path):
    if request.param == "http":
        return f"http://{daemon.address}/mcp?user={user}"
    arguments = ["mcp", "--server", daemon.address, "--user", user, "--no-start"]
    return StdioServerParameters(command=str(binary), args=arguments, env={"HOME": str(tmp_path)})


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_memory_outlasts_its_connection_until_it_is_forgotten(server, mode):
    async def converse():
        async with Client(server, mode=mode) as client:
            assert "`remember`" in client.instructions
            added = await call(client, "remember", content="I'm allergic to peanuts.")
        memory = re.search(r"\[(\w+)]", added)[1]
        async with Client(server, mode=mode) as client:
            assert memory in await call(client, "recall", query="What am I allergic to?")
            await call(client, "update", id=memory, content="I'm allergic to walnuts.")
            assert "walnuts" in await call(client, "list")
            await call(client, "forget", ids=[memory])
            assert "walnuts" not in await call(client, "recall", query="What am I allergic to?")
            assert (await client.call_tool("forget", {"ids": [memory]})).is_error

    asyncio.run(converse())


def test_the_tools_say_what_they_take_and_what_they_can_harm(server):
    async def listed():
        async with Client(server) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(listed())
    assert {tool.name: set(tool.input_schema["properties"]) for tool in tools} == {
        "recall": {"query", "limit"},
        "list": {"page_token"},
        "remember": {"content", "everywhere"},
        "update": {"id", "content"},
        "confirm": {"id", "yes"},
        "review": {"page_token"},
        "answer_review": {"id", "yes", "content"},
        "forget": {"ids"},
    }
    assert all(tool.description for tool in tools)
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"recall", "list", "review"}
    assert {tool.name for tool in tools if tool.annotations.destructive_hint} == {"update", "answer_review", "forget"}


def test_a_daemon_started_on_a_port_survives_its_client_and_serves_http(binary, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    hub = {"HF_HOME": str(cache / "huggingface")} | {k: v for k, v in os.environ.items() if k.startswith("HF_")}
    arguments = ["mcp", "--server", address, "--user", "ana"]
    stdio = StdioServerParameters(command=str(binary), args=arguments, env=hub | {"HOME": str(tmp_path)})

    async def converse():
        async with Client(stdio) as client:
            await call(client, "remember", content="I live in Porto.")
        async with Client(f"http://{address}/mcp?user=ana") as client:
            assert "Porto" in await call(client, "list")

    try:
        asyncio.run(converse())
    finally:
        for started in tmp_path.rglob("daemon.pid"):
            os.kill(int(started.read_text()), signal.SIGKILL)
