"""The safetensors schemes through a mount, beside Q4_K and beside their own libraries."""

import shutil
from pathlib import Path

from bench.checkpoints import every_scheme
from bench.harness import WEIGHTS, Table, on_new_mount, race, timed
from bench.reads import fromfile, one_tensor, stream
from testkit import models


def schemes(folder: Path) -> Table:
    table = Table(
        "45 M weights of each safetensors scheme (GB/s of output)",
        *("Scheme", "Streaming f32", "Share of Q4_K", "Library", "`fromfile` f32", "Ratio", "f16", "bf16"),
    )
    q4_k = one_tensor(folder, "Q4_K")
    for scheme in every_scheme():
        tensors = {f"m.{leaf}": stored for leaf, stored in scheme.tensors.items()}
        source = models.write_checkpoint(folder / "model", tensors, scheme.settings)
        trials = {
            "stream": on_new_mount(source, "f32/m.weight", stream),
            "Q4_K": on_new_mount(q4_k, "f32/w", stream),
            **{view: on_new_mount(source, f"{view}/m.weight", fromfile) for view in ("f32", "f16", "bf16")},
        }
        if scheme.library:
            trials["library"] = timed(scheme.library)
        r = {name: 4 * WEIGHTS / t / 1e9 for name, t in race(trials, 11).items()}
        library = r.get("library")
        streaming = r["stream"], r["stream"] / r["Q4_K"]
        table.row(
            scheme.name,
            *streaming,
            library,
            r["f32"],
            library and r["f32"] / library,
            r["f16"] / 2,
            r["bf16"] / 2,
        )
        shutil.rmtree(source)
    return table
