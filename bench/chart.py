"""The chart of docs/performance.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.harness import Table


def draw(kernels: Table, types: Table, path: Path) -> None:
    figure = Figure((11, 7), layout="constrained")
    names = list(kernels.column("ggufs"))
    panels = (
        ("Kernel, one core, into L2", kernels, "ggufs", "ggml"),
        ("First numpy.fromfile on a mount", types, "f32", "gguf-py"),
    )
    for axes, (title, table, ours, peer) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for shift, column, label, colour in ((-0.2, ours, "ggufs", "#2b6cb0"), (0.2, peer, peer, "#a0aec0")):
            rates = [table.column(column).get(name, 0) for name in names]
            axes.barh(np.arange(len(names)) + shift, rates, 0.4, label=label, color=colour)
        axes.set_title(title, loc="left")
        axes.set(xlabel="GB/s of f32", ylim=(len(names) - 0.4, -0.6))
        axes.set_yticks(range(len(names)), names)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    figure.savefig(path, dpi=90)
