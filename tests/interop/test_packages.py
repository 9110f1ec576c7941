"""The wheels and the npm tarball, built and installed as a user would have them, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]

NODE = """
import { Client } from "recalld";
const memory = new Client();
console.log((await memory.recall("Suggest a snack", { userId: "ana" })).context);
await memory.ingest([{ role: "user", content: "我住在杭州。" }], { userId: "chen" });
"""
PYTHON = """
import os, subprocess, sys
from recalld import Client
with Client.local("data") as memory:
    memory.ingest([{"role": "user", "content": "I'm allergic to peanuts."}], user_id="ana")
    subprocess.run(sys.argv[1:], env=os.environ | {"RECALLD_SERVER": memory.address}, check=True)
    print(memory.recall("我住在哪里？", user_id="chen").context)
"""


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT / "client-py"], check=True)
    # This compiles nothing after `cargo test --release --workspace`, whose features and flags are the same.
    maturin = [Path(sys.executable).with_name("maturin"), "build", "--out", folder]
    subprocess.run(maturin, cwd=ROOT / "client-py/daemon", check=True)
    return {wheel.name.split("-")[0]: wheel for wheel in folder.glob("*.whl")}


def installed(folder, *requirements):
    subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*UV, "pip", "install", "--python", folder, *requirements], check=True)
    return folder / "bin/python"


@pytest.mark.skipif("RECALLD_TEST_BINARY" in os.environ, reason="the wheel needs the daemon to be built in target/")
def test_each_language_recalls_what_the_other_stored(wheels, node_app, tmp_path):
    python = installed(tmp_path / "venv", f"{wheels['recalld']}[daemon]", wheels["recalld_daemon"])
    (node_app / "agent.mjs").write_text(NODE)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    printed = subprocess.check_output([python, "-c", PYTHON, "node", node_app / "agent.mjs"], cwd=tmp_path, env=env)
    assert "peanuts" in printed.decode() and "杭州" in printed.decode()


def test_the_client_works_on_the_oldest_dependencies_that_it_allows(daemon, tmp_path, user):
    python = installed(tmp_path / "venv", "--resolution", "lowest-direct", ROOT / "client-py")
    script = f"""if True:
        import recalld
        memory = recalld.Client("{daemon.address}")
        memory.ingest([{{"role": "user", "content": "I keep bees."}}], user_id="{user}")
        print(*(it.content for it in memory.list_messages(user_id="{user}")))
        try:
            memory.recall("bees", user_id="")
        except recalld.InvalidArgumentError as error:
            print(error.field)"""
    assert subprocess.check_output([python, "-I", "-c", script], text=True) == "I keep bees.\nscope.user_id\n"
