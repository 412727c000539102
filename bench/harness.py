"""Times contenders in turn, and prints their medians."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from testkit.mounts import mounted

Trial = Callable[[], float]
"""Does the work once, and returns the seconds that it took."""

TOOLS = Path(os.environ.get("GGUFS_BENCH_TOOLS", "."))
SHAPE = (11008, 4096)
WEIGHTS = SHAPE[0] * SHAPE[1]
VALUE_BYTES = {"f32": 4, "f16": 2, "bf16": 2, "f8_e4m3": 1, "f8_e5m2": 1}
MIB = 1 << 20


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    result = work()  # Freeing it is no part of the work.
    took = time.perf_counter() - start
    del result
    return took


def timed(work: Callable[..., Any], *args: Any) -> Trial:
    return lambda: seconds(lambda: work(*args))


def on_new_mount(source: str | Path, path: str, work: Callable[[Path], Any], *flags: str) -> Trial:
    """Every trial is a first read: nothing is left in the server or the kernel from the last."""

    def trial() -> float:
        with mounted(source, *flags) as point:
            return seconds(lambda: work(point / path))

    return trial


def race(trials: Mapping[str, Trial], rounds: int = 7) -> dict[str, float]:
    """The machine's speed drifts, so only figures from one race can be compared."""
    # A trial pays for the memory that the one before it gave back, so the order varies.
    orders = (random.sample(list(trials), len(trials)) for _ in range(rounds))
    times = [{name: trials[name]() for name in order} for order in orders]
    return {name: median(t[name] for t in times) for name in trials}


def process(*command: str | Path, one_core: bool = False) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)} if one_core else cores)
    try:
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    finally:
        os.sched_setaffinity(0, cores)


def peak_bytes(*command: str | Path) -> int:
    """A fresh parent keeps this process's own memory out of the figure."""
    watch = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True)"
    report = "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-S", "-c", f"{watch}; {report}", *command])) << 10


@cache
def _probe() -> subprocess.Popen[str]:
    return subprocess.Popen([TOOLS / "probe"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def in_go(*request: str | Path) -> Trial:
    def trial() -> float:
        probe = _probe()
        assert probe.stdin and probe.stdout
        print(*request, sep="\t", file=probe.stdin, flush=True)
        return float(probe.stdout.readline())

    return trial


@contextmanager
def ceiling() -> Iterator[Path]:
    """A mount that does nothing. Name a file by the size that it should have."""
    with (
        tempfile.TemporaryDirectory() as point,
        subprocess.Popen([TOOLS / "ceiling", point], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        assert server.stdout
        server.stdout.readline()
        yield Path(point)


class Table:
    """A Markdown table, printed as its rows are measured."""

    def __init__(self, title: str, *columns: str) -> None:
        self.columns, self.rows = columns, list[Sequence[Any]]()
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}", flush=True)

    def row(self, *cells: Any) -> None:
        self.rows.append(cells)
        print("|", " | ".join(map(show, cells)), "|", flush=True)

    def column(self, name: str) -> dict[str, float]:
        at = self.columns.index(name)
        return {row[0]: row[at] for row in self.rows if isinstance(row[at], float)}

    def close_with_means(self) -> None:
        columns = [list(self.column(name).values()) for name in self.columns[1:]]
        means = (geometric_mean(values) if values else None for values in columns)
        print("| **Geometric mean** |", " | ".join(map(show, means)), "|", flush=True)


def show(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell >= 100 else f"{cell:#.3g}" if cell >= 1 else f"{cell:#.2g}"
    return "" if cell is None else str(cell)
