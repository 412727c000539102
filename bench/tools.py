"""Whole jobs, on a model of a billion weights, beside the scripts that they replace."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench import checkpoints, peers
from bench.harness import MIB, Table, Trial, on_new_mount, peak_bytes, process, race, timed
from bench.reads import fromfile, stream
from testkit import ggml, models
from testkit.mounts import GGUFS, mounted


def billion(folder: Path, kind: str) -> Path:
    """The shape of TinyLlama 1.1B."""
    path, tokens = folder / f"{kind}.gguf", models.made_up_vocabulary(32000)
    sizes = {"layers": 22, "width": 2048, "hidden": 5632, "heads": 32}
    return models.llama(path, lambda _, *shape: models.sampled(kind, *shape), tokens, **sizes)


def mount_and(work: Callable[[Path], object], source: Path, path: str) -> None:
    with mounted(source) as point:
        work(point / path)


def tools(folder: Path) -> Table:
    table = Table("Whole jobs (seconds)", "Job", "Peer", "ggufs", "Speed-up", "Peak memory of ggufs (MiB)")
    source, other, copy = billion(folder, "Q4_K"), billion(folder, "Q8_0"), folder / "copy"

    def add(label: str, peer: Trial, ours: Trial, memory: float | None = None, rounds: int = 3) -> None:
        took = race({"peer": peer, "ours": ours}, rounds)
        table.row(label, took["peer"], took["ours"], took["peer"] / took["ours"], memory)

    def afresh(trial: Trial) -> Trial:
        def without_the_last_copy() -> float:
            copy.unlink(missing_ok=True)
            return trial()

        return without_the_last_copy

    def add_command(label: str, peer: Trial, *command: str | Path) -> None:
        add(label, afresh(peer), afresh(timed(process, GGUFS, *command)), peak_bytes(GGUFS, *command) / MIB)

    add(
        "`from_pretrained` and one pass, against `gguf_file=`",
        timed(lambda: peers.first_logits(folder, gguf_file=source.name)),
        timed(mount_and, peers.first_logits, source, "hf/bf16"),
    )
    convert = timed(peers.convert, source, copy)
    add_command(
        "`cp` to bf16, against gguf-py and torch", convert, "cp", source, "safetensors/bf16.safetensors", copy
    )
    add_command("`stats`, against gguf-py and numpy", timed(peers.stats, source), "stats", source)
    add_command("`diff`, against gguf-py and numpy", timed(peers.diff, other, source), "diff", other, source)

    square = np.resize(ggml.dequantize("Q4_K", ggml.sample("Q4_K")), (2048, 2048))
    add(
        "4 M weights as text, against `numpy.savetxt`",
        timed(np.savetxt, os.devnull, square, "%15.8e", "\t"),
        on_new_mount(source, "text/blk.0.attn_q.weight.tsv", stream),
    )
    tensors = {
        "m.weight": checkpoints.fp8(7168, 7168),
        "m.weight_scale_inv": checkpoints.scales("F32", 56, 56),
    }
    fp8 = models.write_checkpoint(folder / "fp8", tensors, {"weight_block_size": [128, 128]})
    ours = on_new_mount(fp8, "bf16/m.weight", fromfile)
    add("7168x7168 block FP8 to bf16, against torch", timed(peers.block_fp8_to_bf16, fp8), ours, rounds=11)
    return table
