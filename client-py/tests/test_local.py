import os
import signal
import subprocess
import sys

import pytest

import recalld


@pytest.fixture(autouse=True)
def on_path(checkout_env, monkeypatch):
    for name in ("PATH", "PYTHONPATH", "RECALLD_DATA_DIR"):
        monkeypatch.setenv(name, checkout_env[name])


def test_a_local_daemon_stops_with_its_client_and_its_data_lasts(tmp_path):
    with recalld.Client.local(tmp_path / "记忆") as memory:
        memory.ingest(memories=["I keep bees."], user_id="ana")
        with pytest.raises(recalld.DaemonDownError, match="(?s)did not start.*记忆"):
            recalld.Client.local(tmp_path / "记忆")
    with recalld.LocalDaemon(tmp_path / "记忆") as again, recalld.Client(again.address) as memory:
        assert memory.recall("bees", user_id="ana").hits


def test_a_local_daemon_outlives_ctrl_c_but_not_its_killed_parent(tmp_path):
    script = """if True:
        import signal, sys, recalld
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        memory = recalld.Client.local()
        print(flush=True)
        input()
        print(len(memory.ingest(memories=["I keep bees."], user_id="ana").changes), flush=True)
        input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as parent:
        parent.stdout.readline()
        os.killpg(parent.pid, signal.SIGINT)
        parent.stdin.write(b"\n")
        assert parent.stdout.readline() == b"1\n"
        parent.kill()
        # The daemon shares this pipe, so it closes only once the daemon has gone.
        assert parent.communicate(timeout=60)[0] == b""


def test_a_missing_daemon_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="pip install"):
        recalld.Client.local()
