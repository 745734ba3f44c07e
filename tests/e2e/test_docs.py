"""Runs the ```sh and ```python blocks of the README and of each page of the manual, in order.

A page has a scratch folder with street.png, probabilities.npy, mask.png, images/, labels/, scores/
and clients/, `seg` on its PATH and a daemon in place of localhost:8080. Its Python blocks share
variables; each shell block is a shell of its own. What cannot run so is fenced as ```console.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.daemon import Daemon
from tests.support.programs import BUILD, ROOT
from tests.support.scenes import write_scenes

BLOCK = re.compile(r"^( *)```(sh|python)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
SCENES = 6


def blocks_of(page):
    """Languages and code. Blank lines come first, so that errors give the page's line numbers."""
    text = page.read_text()
    return [
        (block[2], "\n" * text.count("\n", 0, block.start(3)) + textwrap.dedent(block[3]))
        for block in BLOCK.finditer(text)
    ]


@pytest.fixture(scope="module")
def installed(model, tmp_path_factory):
    """A prefix with `seg` and, as the shipped model, one that knows the generated scenes."""
    prefix = tmp_path_factory.mktemp("prefix")
    for source, name in ((BUILD / "seg", "bin/seg"), (model, "share/segd/models/camvid.segm")):
        (prefix / name).parent.mkdir(parents=True)
        shutil.copy(source, prefix / name)
    with Daemon("--models", prefix / "share/segd/models") as daemon:
        yield prefix, f"127.0.0.1:{daemon.port}"


@pytest.fixture
def follow(installed, tmp_path, monkeypatch):
    prefix, address = installed
    scenes = write_scenes(tmp_path, SCENES)
    shutil.copy(min(scenes.images.iterdir()), tmp_path / "street.png")
    shutil.copy(min(scenes.labels.iterdir()), tmp_path / "mask.png")
    shutil.copy(min(scenes.scores.iterdir()), tmp_path / "probabilities.npy")
    (tmp_path / "clients").symlink_to(ROOT / "clients")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}:{Path(sys.executable).parent}", os.pathsep)
    monkeypatch.setenv("SEGD_URL", f"http://{address}/")  # as copied from a browser
    # Without --fail, curl saves an error as if it were the answer.
    (tmp_path / ".curlrc").write_text("fail\nshow-error\n")
    monkeypatch.setenv("CURL_HOME", str(tmp_path))

    def run_page(page):
        variables = {"__name__": "__main__"}
        for language, written in blocks_of(page):
            code = written.replace("localhost:8080", address)
            if language == "python":
                exec(compile(code, page, "exec"), variables)
            else:
                shell = ["bash", "-euo", "pipefail", "-xc", code, page.name]
                subprocess.run(shell, check=True, stdin=subprocess.DEVNULL, timeout=240)

    return run_page


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(follow, page):
    follow(page)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```sh\ncurl localhost:8080/v1/nothing | cat\ntrue\n```", subprocess.CalledProcessError),
        ("```python\nzero = 0\n```\n1. Then:\n   ```python\n   1 / zero\n   ```", ArithmeticError),
    ],
    ids=["sh", "python"],
)
def test_a_wrong_example_is_caught(follow, tmp_path, text, error):
    (tmp_path / "wrong.md").write_text(text)
    with pytest.raises(error):
        follow(tmp_path / "wrong.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_by_its_fence(page):
    assert not re.findall(r"^ *```(?:bash|shell|py|python3)$", page.read_text(), re.MULTILINE)
