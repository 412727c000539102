"""Runs the named suites, or all of them, and prints Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from bench import kernels, reads
from testkit.mounts import run

SUITES = {
    "kernels": kernels.kernels,
    "cat": kernels.cat,
    "types": reads.types,
    "views": reads.views,
    "patterns": reads.patterns,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITES, metavar="SUITE", help=", ".join(SUITES))
    args = parser.parse_args()
    print(f"{run('--version').decode().strip()}, {os.cpu_count()} cores, Linux {os.uname().release}")
    for name in args.suites or SUITES:
        with tempfile.TemporaryDirectory(prefix="ggufs-bench-") as folder:
            SUITES[name](Path(folder))


main()
