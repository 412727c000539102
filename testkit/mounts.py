"""Runs the real binary."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
GGUFS = os.environ.get("GGUFS", str(ROOT / "ggufs"))


def run(*args: str | Path) -> bytes:
    done = subprocess.run([GGUFS, *map(str, args)], capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return done.stdout


@contextmanager
def mounted(source: str | Path, *flags: str | Path) -> Iterator[Path]:
    point = Path(tempfile.mkdtemp(prefix="ggufs-"))
    try:
        run("mount", source, point, "--log-file", os.devnull, *flags)
        try:
            yield point
        finally:
            run("unmount", "--lazy", point)
    finally:
        point.rmdir()


def counters(point: Path) -> dict[str, Any]:
    return json.loads((point / ".ggufs/stats.json").read_text())


def servers(point: Path) -> list[int]:
    found = subprocess.run(["pgrep", "-f", f"ggufs.* {point}( |$)"], capture_output=True, check=False)
    return [int(pid) for pid in found.stdout.split()]


def server_status(point: Path) -> dict[str, int]:
    """The memory figures of the server of a mount, in bytes."""
    status = Path(f"/proc/{servers(point)[0]}/status").read_text()
    lines = (line.split() for line in status.splitlines())
    return {words[0].rstrip(":"): int(words[1]) << 10 for words in lines if words[-1] == "kB"}
