import subprocess
import sys
from pathlib import Path


def test_the_chat_agent_remembers_across_runs(daemon, parrot, checkout_env, user):
    def run(typed):
        command = [sys.executable, Path(__file__).parents[1] / "examples/chat.py", "--model", "parrot", "--user", user]
        env = checkout_env | parrot | {"RECALLD_SERVER": daemon.address}
        return subprocess.check_output(command, input=typed, env=env, text=True)

    assert "peanuts" not in run("Suggest a snack\n\n")
    run("I'm allergic to peanuts.\n")
    assert "peanuts" in run("Suggest a snack\n")
