"""Models far larger than memory, as sparse files: how long they take to mount, and the server's memory."""

import json
import os
import random
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from statistics import median

import gguf

from bench.harness import MIB, Table, on_new_mount, process, race, seconds, timed
from bench.reads import stream
from testkit import models
from testkit.mounts import counters, mounted, server_status


def mount_and_read(source: Path) -> float:
    """From the start of the command until a file answers."""
    mount = mounted(source)
    took = seconds(lambda: (mount.__enter__() / ".ggufs/stats.json").read_bytes())
    mount.__exit__(None, None, None)
    return took


def deepseek(folder: Path, times: int) -> Path:
    def experts() -> Iterator[dict[str, models.Stored]]:
        for layer in range(60 * times):
            for name in (f"{e}.{part}_proj" for e in range(256) for part in ("gate", "up", "down")):
                weight = f"model.layers.{layer}.mlp.experts.{name}.weight"
                yield {
                    weight: models.Stored("F8_E4M3", (2048, 7168)),
                    f"{weight}_scale_inv": models.Stored("F32", (16, 56)),
                }

    homes: dict[str, str] = {}
    folder.mkdir()
    for n, weights in enumerate(batched(experts(), 283)):
        tensors = {name: stored for weight in weights for name, stored in weight.items()}
        shard = models.write_safetensors(
            folder / f"model-{n + 1:05}-of-{163 * times:06}.safetensors", tensors
        )
        homes |= dict.fromkeys(tensors, shard.name)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}, indent=2))
    settings = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    (folder / "config.json").write_text(json.dumps({"quantization_config": settings}))
    return folder


def one_large_file(table: Table, folder: Path) -> None:
    tensors = {f"w{n}": models.Stored("Q4_K", (32768, 8192)) for n in range(960)}
    source = models.write_gguf(folder / "large.gguf", tensors)
    label = f"{source.stat().st_size / 1e9:.0f} GB GGUF"
    table.row(f"{label}: mount (ms)", 1e3 * median(mount_and_read(source) for _ in range(7)))
    with mounted(source) as point:

        def read_four_bytes() -> None:
            with (point / f"f32/w{random.randrange(960)}").open("rb", buffering=0) as file:
                os.pread(file.fileno(), 4, 4 * random.randrange(1 << 28))

        read_four_bytes()
        table.row(f"{label}: weights decoded by a 4-byte read", counters(point)["weights_decoded"])
        for n in range(4):
            stream(point / f"f32/w{n}")
        for _ in range(100_000):
            read_four_bytes()
        beyond = server_status(point)["RssAnon"] - counters(point)["cache_limit"]
        table.row(
            f"{label}: memory beyond the cache, after 4 GiB and 100,000 small reads (MiB)", beyond / MIB
        )


def scale(folder: Path) -> Table:
    table = Table("Large models", "Measure", "Result")
    one_large_file(table, folder)

    source = models.write_gguf(folder / "tokens.gguf", {}, models.made_up_vocabulary(256_000))
    took = race({"ours": lambda: mount_and_read(source), "peer": timed(gguf.GGUFReader, source)}, 3)
    table.row("256,000 tokens: mount (ms)", 1e3 * took["ours"])
    table.row("256,000 tokens: open in gguf-py (ms)", 1e3 * took["peer"])

    for times in (1, 10):
        source, label = (
            deepseek(folder / f"x{times}", times),
            f"{163 * times:,} FP8 shards, {92160 * times:,} tensors",
        )
        listing = on_new_mount(source, "f32", lambda view: process("ls", "-l", view))
        took = race({"mount": lambda source=source: mount_and_read(source), "ls": listing}, 3)  # type: ignore[misc]
        table.row(f"{label}: mount (ms)", 1e3 * took["mount"])
        table.row(f"{label}: `ls -l f32/` (ms)", 1e3 * took["ls"])
        with mounted(source) as point:
            table.row(f"{label}: peak memory (MiB)", server_status(point)["VmHWM"] / MIB)
    return table
