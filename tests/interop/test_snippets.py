"""Runs the snippets of Markdown pages against a real daemon. `--markdown FILE` names other pages than these.

A page's `python` blocks are one program, its `js` blocks another, and its `sh` blocks that begin with curl a third.
They run in the order they first appear. A block is left out if the line before it is `<!-- not run -->`.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/python.md"]
BLOCK = re.compile(r"^(<!-- not run -->\s*)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LANGUAGES = {"python": "py", "py": "py", "js": "mjs", "javascript": "mjs", "sh": "sh", "bash": "sh"}
RUNNERS = {"py": [sys.executable], "mjs": ["node"], "sh": ["bash", "-euo", "pipefail"]}
STRICT_CURL = 'curl() { command curl --fail-with-body --silent --show-error --noproxy "*" "$@"; }\n'


def pytest_generate_tests(metafunc):
    if "page" in metafunc.fixturenames:
        pages = [Path(page) for page in metafunc.config.getoption("markdown") or [ROOT / page for page in PAGES]]
        metafunc.parametrize("page", pages, ids=lambda page: page.name)


def programs(markdown):
    found = {}
    for is_left_out, language, code in BLOCK.findall(markdown):
        kind = LANGUAGES.get(language)
        if kind and not is_left_out and (kind != "sh" or code.startswith("curl")):
            found[kind] = found.get(kind, STRICT_CURL if kind == "sh" else "") + code
    return found


def test_the_snippets_of_a_page_run(page, start_daemon, parrot, checkout_env, tmp_path, request):
    found, daemon = programs(page.read_text()), start_daemon()
    assert found
    if "mjs" in found:
        (tmp_path / "node_modules").symlink_to(request.getfixturevalue("node_app") / "node_modules")
    env = checkout_env | parrot | {"RECALLD_SERVER": daemon.address}
    for kind, code in found.items():
        program = tmp_path / f"snippets.{kind}"
        program.write_text(re.sub(r"(localhost|127\.0\.0\.1):7707", daemon.address, code))
        subprocess.run([*RUNNERS[kind], program], cwd=tmp_path, env=env, check=True)
