"""The ways that a newcomer gets ggufs, and the commands that the manual gives them."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import TINY, need, peer, program, shell

from testkit.mounts import GGUFS, ROOT


@pytest.fixture
def clone(tmp_path):
    """The files as they are now, cloned from a local git URL."""
    need((ROOT / ".git").exists(), "a git checkout")
    shell(
        f"""
        git init -q origin
        git -C '{ROOT}' ls-files -co --exclude-standard |
            rsync -a --ignore-missing-args --files-from=- '{ROOT}' origin
        git -C origin add . && git -C origin -c user.name=test -c user.email=test@localhost commit -qm test
        git clone -q file://$PWD/origin clone
        """,
        cwd=tmp_path,
    )
    return tmp_path / "clone"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def check_mounts(binary, point):
    shutil.copy(TINY, point.parent)
    subprocess.run([binary, "mount", TINY.name, point], cwd=point.parent, check=True)
    assert np.fromfile(point / "f32/output_norm.weight", "f4").tolist() == [1] * 256
    subprocess.run([binary, "unmount", point], check=True)


def test_the_readmes_commands(clone, point, tmp_path, monkeypatch):
    """They run as written, but for the mount point, which may be in use, and the call of these tests."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(sys.executable)
    monkeypatch.setenv("GOBIN", str(tmp_path / "bin"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    script = "".join(blocks("README.md", "sh")).replace("/tmp/tiny", str(point))
    shown = shell(re.sub(r"(?m)^scripts/test\b", "test -x scripts/test", script), cwd=clone)
    assert "[1. 1. 1. 1.]" in shown and ": hello" in shown
    shutil.rmtree(clone)
    check_mounts(tmp_path / "bin/ggufs", point)


def test_the_recipes(mount, tmp_path):
    peer("transformers")
    point = mount(TINY)
    shutil.copy(TINY, tmp_path / "model.gguf")
    env = os.environ | {"PATH": f"{os.path.dirname(GGUFS)}:{os.environ['PATH']}"}
    python, commands = ("".join(blocks("docs/recipes.md", language)) for language in ("python", "sh"))
    subprocess.run([sys.executable, "-c", python.replace("/mnt/model", str(point))], check=True)
    assert "hello" in shell(commands.replace("/mnt/model", str(point)), cwd=tmp_path, env=env)


def test_the_release(clone, point, tmp_path):
    program("dpkg-deb")
    shell("TARGETS=linux/$(go env GOARCH) scripts/release", cwd=clone)
    shell(f"dpkg-deb --extract {clone}/dist/*.deb deb; tar -xf {clone}/dist/*.tar.gz", cwd=tmp_path)
    shutil.rmtree(clone)
    for binary in (tmp_path / "deb/usr/bin/ggufs", next(tmp_path.glob("ggufs-*/ggufs"))):
        assert subprocess.run(["ldd", binary], capture_output=True).returncode != 0, "it is not static"
        check_mounts(binary, point)
    for path in ("man/man1/ggufs.1.gz", "bash-completion/completions/ggufs", "doc/ggufs/docs/recipes.md"):
        assert (tmp_path / "deb/usr/share" / path).stat().st_size > 0
