"""Runs the named suites, or all of them, and prints Markdown tables."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

from bench import chart, kernels, reads, remote, scale, schemes, tools
from testkit.mounts import run

SUITES = {
    "kernels": kernels.kernels,
    "cat": kernels.cat,
    "types": reads.types,
    "views": reads.views,
    "patterns": reads.patterns,
    "schemes": schemes.schemes,
    "scale": scale.scale,
    "tools": tools.tools,
    "remote": remote.remote,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITES, metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--chart", type=Path, metavar="FILE.png", help="draw the suites kernels and types")
    args = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)  # The peers' would break up the tables.
    print(f"{run('--version').decode().strip()}, {os.cpu_count()} cores, Linux {os.uname().release}")
    tables = {}
    for name in args.suites or SUITES:
        with tempfile.TemporaryDirectory(prefix="ggufs-bench-") as folder:
            tables[name] = SUITES[name](Path(folder))
    if args.chart:
        chart.draw(tables["kernels"], tables["types"], args.chart)


main()
