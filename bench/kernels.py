"""ggml's types without FUSE: the kernels alone, and `ggufs cat` as a whole process."""

from pathlib import Path

import numpy as np

from bench.harness import Table, Trial, in_go, process, race, timed
from testkit import ggml, models
from testkit.mounts import GGUFS

TILE = 1 << 16


def aligned(size: int) -> np.ndarray:
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size]


def to_float(kind: str, source: np.ndarray, tiles: int, step: int) -> Trial:
    """Decodes tiles that lie step bytes apart, all into the same 256 KiB."""
    routine, out = ggml.to_float(kind), aligned(4 * TILE)

    def work() -> None:
        start, target = source.ctypes.data, out.ctypes.data
        for n in range(tiles):
            routine(start + n * step, target, TILE)

    return timed(work)


def kernels(folder: Path) -> Table:
    table = Table(
        "Kernels, one core, into L2 (GB/s of f32)", "Type", "ggml", "ggufs", "Ratio", "To f16", "To bf16"
    )
    source = models.write_gguf(folder / "tiles.gguf", {k: models.sampled(k, TILE) for k in ggml.DECODED})
    for kind in ggml.DECODED:
        trials = {view: in_go("kernel", source, kind, view) for view in ("f32", "f16", "bf16")}
        took = race({"ggml": to_float(kind, ggml.sample(kind), 512, 0), **trials}, 21)
        rate = {name: 512 * 4 * TILE / t / 1e9 for name, t in took.items()}
        table.row(kind, rate["ggml"], rate["f32"], rate["f32"] / rate["ggml"], rate["f16"], rate["bf16"])
    table.close_with_means()
    return table


def cat(folder: Path) -> Table:
    table = Table(
        "`ggufs cat` of 1 GiB of f32, whole process on one core (GB/s)",
        *("Type", "ggml, source in L2", "ggml, whole tensor", "ggufs", "Ratio to L2", "Ratio to whole"),
    )
    weights = 1 << 28
    for kind in ggml.DECODED:
        source = models.write_gguf(folder / "cat.gguf", {"w": models.sampled(kind, weights // 4096, 4096)})
        stored = np.fromfile(source, np.uint8)[-ggml.stored_bytes(kind, weights) :]
        trials = {
            "hot": to_float(kind, stored, weights // TILE, 0),
            "whole": to_float(kind, stored, weights // TILE, ggml.stored_bytes(kind, TILE)),
            "ggufs": timed(lambda path: process(GGUFS, "cat", path, "f32/w", one_core=True), source),
        }
        rate = {name: 4 * weights / t / 1e9 for name, t in race(trials, rounds=5).items()}
        table.row(kind, *rate.values(), rate["ggufs"] / rate["hot"], rate["ggufs"] / rate["whole"])
        source.unlink()
    table.close_with_means()
    return table
