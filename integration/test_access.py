"""Who may mount and who may read. Other users are played in a private mount namespace."""

import errno
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import TINY, mounts_on, need, need_fuse, program, shell

from testkit.mounts import GGUFS

SETUP = """
    mount -t tmpfs -o mode=1777 none own && cd own
    mknod -m 666 fuse c 10 229 && mount --bind fuse /dev/fuse
    as() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }
    fails() { ! "$@" 2>&1; }
    trap 'umount -l mnt 2>/dev/null || true' EXIT
"""


@pytest.fixture
def isolated():
    """Runs a script as root, with a /dev/fuse of its own that all may open."""
    need_fuse()
    program("fusermount3")
    need(subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode == 0, "root")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "own").mkdir()
        os.chmod(folder, 0o755)
        shutil.copy(GGUFS, f"{folder}/ggufs")
        shutil.copyfile(TINY, f"{folder}/tiny.gguf")
        env = {"PATH": f"{folder}:/usr/bin:/usr/sbin", "XDG_STATE_HOME": f"{folder}/own"}

        def run(script):
            Path(folder, "script").write_text(SETUP + script)
            return shell("unshare -m bash -eu script", cwd=folder, env=env)

        yield run


def test_it_is_read_only(mount):
    point = mount(TINY)
    assert " ro,nosuid,nodev" in mounts_on(point)[0]
    for write in (
        (point / "new").touch,
        (point / "vocab.txt").unlink,
        lambda: (point / "vocab.txt").open("a"),
    ):
        with pytest.raises(OSError) as failure:
            write()
        assert failure.value.errno == errno.EROFS


def test_an_ordinary_user_mounts_for_themselves_alone(isolated):
    shown = isolated("""
        as 65534 ggufs mount ../tiny.gguf mnt
        grep -c "$PWD/mnt ro,nosuid,nodev.*fuse.ggufs" /proc/self/mountinfo
        as 65534 grep -c hello mnt/vocab.txt
        fails as 65533 ls mnt
        as 65534 ggufs unmount mnt
        ls mnt
    """)
    assert shown == "1\n1\nls: cannot access 'mnt': Permission denied\n"


@pytest.mark.parametrize(("mode", "readers"), [("644", "1001 1002"), ("640", "1001"), ("600", "")])
def test_allow_other_shows_what_the_source_does(isolated, mode, readers):
    shown = isolated(f"""
        install -m {mode} -g 1001 ../tiny.gguf .
        ggufs mount --allow-other tiny.gguf mnt
        for user in 1001 1002; do
            if as $user cat mnt/f32/output.weight &>/dev/null; then echo $user; fi
        done
    """)
    assert shown.split() == readers.split()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("mount -t tmpfs none /dev; mknod -m 666 /dev/null c 1 3", "there is no /dev/fuse"),
        ("chmod 600 fuse", "cannot open /dev/fuse: permission denied"),
        ("mount --bind /dev/null $(realpath /usr/bin/fusermount3)", "fusermount3 is not installed"),
        ("mkdir -m 755 mnt", "no write access"),
    ],
)
def test_a_failed_mount_says_why(isolated, fault, cause):
    assert cause in isolated(f"{fault}; fails as 65534 ggufs mount ../tiny.gguf mnt")


def test_fstab(isolated):
    shown = isolated("""
        mount --bind .. /usr/local/bin
        mkdir mnt
        options=ro,nofail,x-systemd.automount,cache_size=1MiB,views=f8_e4m3
        echo "$PWD/../tiny.gguf $PWD/mnt fuse.ggufs $options 0 0" > fstab
        mount --fstab fstab "$PWD/mnt"
        grep "$PWD/mnt" /proc/self/mountinfo
        ls mnt
        cat mnt/.ggufs/stats.json
        umount mnt
    """)
    assert "ro,nosuid,nodev" in shown and "f8_e4m3" in shown and '"cache_limit": 1048576' in shown
