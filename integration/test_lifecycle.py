"""Starting, stopping, dying, and sources that change."""

import errno
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from support import TINY, eventually, ggufs, mounts_on, random_halves, refusal, write_arrays

from testkit import models
from testkit.mounts import GGUFS, counters, servers

NORM = "f32/output_norm.weight"
ONES = np.ones(256, np.float32).tobytes()


@contextmanager
def foreground(point):
    with subprocess.Popen([GGUFS, "mount", "-f", TINY, point], stderr=subprocess.PIPE) as server:
        try:
            eventually(lambda: (point / NORM).exists())
            yield server
        finally:
            server.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_unmounts(point, number):
    with foreground(point) as server:
        server.send_signal(number)
        assert server.wait(20) == 0 and not mounts_on(point)


def test_a_signal_leaves_open_files_working(point):
    with foreground(point) as server:
        with (point / NORM).open("rb") as file:
            server.terminate()
            eventually(lambda: not mounts_on(point))
            assert file.read() == ONES
        assert server.wait(20) == 0


def test_a_second_signal_gives_up_on_open_files(point):
    with foreground(point) as server, (point / NORM).open("rb"):
        server.terminate()
        eventually(lambda: not mounts_on(point))
        server.terminate()
        assert server.wait(20) == 1


def test_an_unmount_from_outside_ends_the_server(point):
    with foreground(point) as server:
        subprocess.run(["fusermount3", "-u", point], check=True)
        assert server.wait(20) == 0


def test_a_busy_mount_keeps_serving(mount):
    point = mount(TINY)
    with (point / NORM).open("rb") as file:
        assert "busy" in refusal("unmount", point)
        ggufs("unmount", "--lazy", point)
        assert file.read() == ONES
    eventually(lambda: not servers(point))


@pytest.mark.parametrize("then", ["mount", "unmount"])
def test_after_kill_9(point, then):
    with foreground(point):
        pass
    if then == "mount":
        ggufs("mount", TINY, point)
        assert len(mounts_on(point)) == 1 and (point / NORM).read_bytes() == ONES
    ggufs("unmount", point)
    assert not mounts_on(point)


def test_unsuitable_mount_points(mount, tmp_path):
    assert "already mounted" in refusal("mount", TINY, mount(TINY))
    (tmp_path / "models").mkdir()
    copy = shutil.copy(TINY, tmp_path / "models")
    assert "would hide the source" in refusal("mount", copy, tmp_path / "models")
    assert "not empty" in refusal("mount", TINY, tmp_path / "models")
    assert "not a directory" in refusal("mount", TINY, copy)
    assert "nothing is mounted" in refusal("unmount", tmp_path)


def test_a_cut_file_mounts_nothing(point, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(TINY.read_bytes()[:-1000])
    said = refusal("mount", tmp_path / "cut.gguf", point)
    assert "cut.gguf" in said and "1000 bytes are missing" in said
    assert not mounts_on(point) and not servers(point)


def test_a_withheld_tensor_is_named(point, tmp_path):
    tensors = {"m.weight": models.Stored("F8_E4M3", (4, 4)), "norm": models.Stored("F32", (4,))}
    source = models.write_checkpoint(tmp_path / "m", tensors, {"quant_method": "fp8"})
    said = ggufs("mount", source, point).stderr
    assert "withheld m.weight" in said and "scale is missing" in said
    assert os.listdir(point / "f32") == ["norm"] and (point / "raw/m.weight").stat().st_size == 16


@pytest.mark.parametrize("change", ["truncate", "rewrite"])
def test_a_changed_source_gives_errors_and_one_log_line(mount, tmp_path, log, change):
    source, values = random_halves(tmp_path / "m.safetensors", 2048, 1024)
    os.utime(source, (0, 0))
    point = mount(source)
    with (point / "f32/w").open("rb", buffering=0) as file, source.open("r+b", buffering=0) as writer:
        assert file.read(4096) == values[0].tobytes()
        writer.truncate(1 << 20) if change == "truncate" else os.pwrite(writer.fileno(), b"new", 3 << 20)
        for offset in (1 << 20, 5 << 20):
            with pytest.raises(OSError) as failure:
                os.pread(file.fileno(), 1 << 20, offset)
            assert failure.value.errno == errno.ESTALE
    assert (point / "f32/w").stat().st_size == values.nbytes and counters(point)["reads"] > 0
    (line,) = log.read_text().splitlines()
    assert "m.safetensors: changed" in line


@pytest.mark.parametrize("change", ["delete", "replace"])
def test_deleting_or_replacing_the_source_is_harmless(mount, tmp_path, change):
    source, values = random_halves(tmp_path / "m.safetensors", 64, 64)
    point = mount(source)
    source.unlink() if change == "delete" else write_arrays(tmp_path / "new", w=values + 1).replace(source)
    assert (point / "f32/w").read_bytes() == values.tobytes()


def test_a_reader_that_takes_signals_loses_nothing(mount, tmp_path):
    source, values = random_halves(tmp_path / "m.safetensors", 4096, 4096)
    # Python would hide an interrupted read, so this calls the C library itself.
    reader = """if True:
        import ctypes, os, signal, sys
        signal.signal(signal.SIGALRM, lambda *_: None)
        file, piece, pieces = os.open(sys.argv[1], os.O_RDONLY), ctypes.create_string_buffer(1 << 20), []
        signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        while size := ctypes.CDLL(None).read(file, piece, len(piece)):
            assert size == len(piece)
            pieces.append(piece.raw)
        signal.setitimer(signal.ITIMER_REAL, 0)
        sys.stdout.buffer.writelines(pieces)
    """
    assert (
        subprocess.check_output([sys.executable, "-c", reader, mount(source) / "f32/w"]) == values.tobytes()
    )


def test_an_idle_mount_uses_no_cpu(mount):
    point = mount(TINY)
    (point / NORM).read_bytes()

    def switches():
        tasks = os.scandir(f"/proc/{servers(point)[0]}/task")
        return [line for task in tasks for line in open(f"{task.path}/status") if "ctxt" in line]

    def stays_asleep():
        before = switches()
        subprocess.run(["sleep", "0.2"], check=True)
        return switches() == before

    eventually(stays_asleep)


def test_systemd_is_told_once_the_mount_answers(point, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0ggufs-{os.getpid()}")
        manager.settimeout(20)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@ggufs-{os.getpid()}")
        with subprocess.Popen([GGUFS, "mount", "--foreground", "--", TINY, point]) as server:
            try:
                assert b"READY=1" in manager.recv(100) and (point / NORM).read_bytes() == ONES
            finally:
                server.terminate()


def test_flags_win_over_the_config_file(mount, tmp_path):
    config = tmp_path / "XDG_CONFIG_HOME/ggufs/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('cache_size = "3MiB"\nviews = ["f8_e5m2"]\n')
    point = mount(TINY, "--cache-size", "2MiB")
    assert counters(point)["cache_limit"] == 2 << 20
    assert [view.name for view in point.glob("f8*")] == ["f8_e5m2"]
    config.write_text("cache = 1\n")
    assert 'unknown key "cache"' in refusal("ls", TINY)
