"""What the tests ask of the machine, and how they call the binary."""

import importlib
import json
import os
import pty
import shutil
import subprocess
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from testkit import models
from testkit.mounts import GGUFS, ROOT

TINY = ROOT / "examples/tiny.gguf"
TESTDATA = ROOT / "testdata"
CASES = sorted(path.parent for path in TESTDATA.glob("*/*/expected.json"))


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {what}")
    return present


def need_fuse():
    need(os.access("/dev/fuse", os.R_OK | os.W_OK), "/dev/fuse")


def program(name):
    return need(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin"), name)


def peer(name):
    need(importlib.util.find_spec(name), f"the Python package {name}")
    return importlib.import_module(name)


def public(path):
    """Other projects' files, which are not ours to ship."""
    path = ROOT.parent / "shared/corpus/public" / path
    if not path.exists():
        pytest.skip("the public corpus is not beside the checkout")
    return path


def expected(case):
    return json.loads((case / "expected.json").read_text())


def digest(data):
    return sha256(data).hexdigest()


def ggufs(*args, status=0, **options):
    done = subprocess.run([GGUFS, *map(str, args)], capture_output=True, timeout=120, **options)
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    return done


def refusal(*args, status=1, **options):
    """The one line that a command fails with."""
    said = ggufs(*args, status=status, **options).stderr
    assert said.count("\n") == 1 and said.startswith("ggufs: "), said
    return said


def shell(script, **options):
    command = ["bash", "-eu", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def on_terminal(*args, **variables):
    """What a command shows on a terminal, and its exit status."""
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"} | variables
    with subprocess.Popen([GGUFS, *map(str, args)], stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    return shown.decode(), process.returncode


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def mounts_on(point):
    return [line for line in Path("/proc/self/mountinfo").read_text().splitlines() if f" {point} " in line]


def write_arrays(path, **arrays):
    """A safetensors file of numpy arrays."""
    kinds = {name: a.dtype.kind.upper() + str(8 * a.itemsize) for name, a in arrays.items()}
    stored = {name: models.Stored(kinds[name], a.shape, a) for name, a in arrays.items()}
    return models.write_safetensors(path, stored)


def random_halves(path, *shape):
    """A model whose tensor w is F16, and its values as numpy converts them."""
    halves = np.random.default_rng(1).standard_normal(shape, np.float32).astype(np.float16)
    return write_arrays(path, w=halves), halves.astype(np.float32)


def assert_same_bits(got, want):
    """NaN may have any payload."""
    nan = np.isnan(want.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(got.astype(np.float32)), nan)
    bits = f"u{want.itemsize}"
    np.testing.assert_array_equal(got.view(bits)[~nan], want.view(bits)[~nan])
