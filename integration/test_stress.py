"""Many readers, and many mounts. GGUFS_STRESS=full gives the long forms."""

import mmap
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import TINY, eventually, ggufs, mounts_on, random_halves

from testkit import models
from testkit.mounts import ROOT, counters, servers

SECONDS, CYCLES = (60, 200) if os.environ.get("GGUFS_STRESS") == "full" else (4, 20)


@pytest.fixture(scope="module")
def with_race_detector(tmp_path_factory):
    binary = tmp_path_factory.mktemp("race") / "ggufs"
    subprocess.run(["go", "build", "-race", "-o", binary, "./cmd/ggufs"], cwd=ROOT, check=True)
    return binary


def checkpoint(folder):
    """A plain tensor and a transposed one, and what each file should hold."""
    _, values = random_halves(folder / "unused", 1031, 1024)
    codes = np.random.default_rng(2).integers(0, 256, (256, 1024, 4), np.uint8)
    tensors = {
        "w": models.Stored("F16", values.shape, values.astype(np.float16)),
        "q.qweight": models.Stored("I32", (256, 1024), codes),
        "q.qzeros": models.Stored("I32", (8, 256)),
        "q.scales": models.Stored("F16", (8, 1024), np.full(1024, 0.5, np.float16)),
    }
    models.write_checkpoint(folder / "m", tensors, {"quant_method": "gptq"})
    unpacked = (codes.transpose(1, 0, 2).astype(np.float32) - 1) * 0.5
    want = {"f32/w": values, "f32/q.weight": unpacked, "f16/q.weight": unpacked.astype(np.float16)}
    return {path: array.tobytes() for path, array in want.items()}


def read_until(deadline, point, want, seed):
    choose, reads = random.Random(seed), 0
    while time.monotonic() < deadline:
        path = choose.choice(list(want))
        whole = want[path]
        start, length = choose.randrange(len(whole)), 1 + choose.randrange(2 << choose.randrange(20))
        with (point / path).open("rb", buffering=0) as file:
            if seed % 3 == 0:
                got = os.pread(file.fileno(), length, start)
            elif seed % 3 == 1:
                start, length, piece = 0, len(whole), 32768 << choose.randrange(6)
                got = b"".join(iter(lambda: file.read(piece), b""))  # noqa: B023
            else:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                pages = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
                got = (pages[start : start + length] | 0).tobytes()  # This faults without the GIL.
        assert got == whole[start : start + length], f"{path}: {length} bytes at {start}"
        reads += 1
    return reads


@pytest.mark.parametrize("remote", [False, True])
def test_64_readers_see_no_wrong_byte(point, tmp_path, nginx, with_race_detector, remote):
    want = checkpoint(tmp_path)
    source = f"{nginx}/tmp/{tmp_path.name}/m/" if remote else tmp_path / "m"
    with subprocess.Popen([with_race_detector, "mount", "-f", "--cache-size=1MiB", source, point]) as process:
        try:
            eventually(lambda: (point / "f32").exists())
            deadline = time.monotonic() + SECONDS
            with ThreadPoolExecutor(64) as threads:
                assert sum(threads.map(lambda seed: read_until(deadline, point, want, seed), range(64))) >= 64
            assert counters(point)["cache_bytes"] <= 1 << 20
        finally:
            process.terminate()
    assert process.returncode == 0, "the race detector exits with 66"


def test_mount_cycles_leave_nothing(point):
    def leftovers():
        connections = Path("/sys/fs/fuse/connections")
        return servers(point), mounts_on(point), os.listdir("/proc/self/fd"), set(connections.glob("*"))

    before = leftovers()
    for _ in range(CYCLES):
        ggufs("mount", TINY, point)
        assert len((point / "f32/output_norm.weight").read_bytes()) == 1024
        ggufs("unmount", point)
    eventually(lambda: leftovers()[:3] == before[:3] and leftovers()[3] <= before[3])
