"""Reading through a mount: each type, each view, and each pattern of access."""

import mmap
import os
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import numpy as np

from bench.harness import (
    MIB,
    SHAPE,
    VALUE_BYTES,
    WEIGHTS,
    Table,
    Trial,
    ceiling,
    in_go,
    on_new_mount,
    process,
    race,
    seconds,
    timed,
)
from testkit import ggml, models
from testkit.mounts import GGUFS, mounted

VIEWS = ("f32", "f16", "bf16")


def fromfile(path: Path) -> np.ndarray:
    return np.fromfile(path, np.uint8)


def touch(path: Path) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages:
        return int(np.frombuffer(pages, np.uint8)[::4096].sum())


def one_tensor(folder: Path, kind: str) -> Path:
    return models.write_gguf(folder / f"{kind}.gguf", {"w": models.sampled(kind, *SHAPE)})


def types(folder: Path) -> Table:
    table = Table(
        "First `numpy.fromfile` of 45 M weights (GB/s of output)",
        *("Type", "gguf-py", "f32", "Ratio", "f16", "bf16"),
    )
    for kind in ggml.DECODED:
        source = one_tensor(folder, kind)
        trials = {view: on_new_mount(source, f"{view}/w", fromfile) for view in VIEWS}
        if kind in gguf.GGMLQuantizationType.__members__:
            stored = gguf.GGUFReader(source).tensors[0]
            trials["peer"] = timed(gguf.dequantize, stored.data, stored.tensor_type)
        rate = {name: WEIGHTS * VALUE_BYTES.get(name, 4) / t / 1e9 for name, t in race(trials, 9).items()}
        peer = rate.get("peer")
        table.row(kind, peer, rate["f32"], peer and rate["f32"] / peer, rate["f16"], rate["bf16"])
        source.unlink()
    table.close_with_means()
    return table


def views(folder: Path) -> Table:
    table = Table(
        "Each view of a Q4_K tensor (GB/s of output)",
        *("File", "Do-nothing mount", "`read`", "Ratio", "mmap", "mmap / `read`", "`cat`", "`cp`", "Go API"),
    )
    source, copy = one_tensor(folder, "Q4_K"), folder / "copy"
    paths = [f"{view}/w" for view in VALUE_BYTES] + ["raw/w", "npy/w.npy", "safetensors/bf16.safetensors"]
    optional = ("--views", "f8_e4m3,f8_e5m2")

    def cp(path: str) -> float:
        copy.unlink(missing_ok=True)
        return seconds(lambda: process(GGUFS, "cp", source, path, copy))

    with ceiling() as nothing:
        for path in paths:
            with mounted(source, *optional) as point:
                size = (point / path).stat().st_size
            trials = {
                "ceiling": timed(fromfile, nothing / str(size)),
                "read": on_new_mount(source, path, fromfile, *optional),
                "mmap": on_new_mount(source, path, touch, *optional),
                "cat": timed(process, GGUFS, "cat", source, path),
                "cp": lambda path=path: cp(path),  # type: ignore[misc]
                "api": in_go("api", source, path),
            }
            r = {name: size / t / 1e9 for name, t in race(trials, 31).items()}
            ratios = r["read"] / r["ceiling"], r["mmap"] / r["read"]
            table.row(
                path, r["ceiling"], r["read"], ratios[0], r["mmap"], ratios[1], r["cat"], r["cp"], r["api"]
            )
    return table


def scattered(length: int) -> Callable[[Path], None]:
    def read(path: Path) -> None:
        with path.open("rb", buffering=0) as file:
            for n in random.sample(range(4 * WEIGHTS // length), 1000):
                os.pread(file.fileno(), length, n * length)

    return read


def stream(path: Path, length: int = MIB) -> None:
    buffer = bytearray(length)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def together(path: Path) -> None:
    with ThreadPoolExecutor(4) as readers:
        list(readers.map(stream, [path] * 4))


def cold(source: Path, trial: Trial) -> Trial:
    def after_eviction() -> float:
        with source.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return trial()

    return after_eviction


def patterns(folder: Path) -> Table:
    table = Table("Patterns of access to f32/ of Q4_K", "Pattern", "Do-nothing mount", "ggufs", "Speed-up")
    source, size = one_tensor(folder, "Q4_K"), 4 * WEIGHTS
    tiny = models.write_gguf(
        folder / "tiny.gguf", {f"w{n}": models.sampled("Q4_K", 256) for n in range(5000)}
    )
    with ceiling() as nothing:

        def add(label: str, ours: Trial, theirs: Trial, unit: Callable[[float], float]) -> None:
            took = race({"theirs": theirs, "ours": ours})
            table.row(label, unit(took["theirs"]), unit(took["ours"]), took["theirs"] / took["ours"])

        def each(label: str, work: Callable[[Path], object], unit: Callable[[float], float]) -> None:
            add(label, on_new_mount(source, "f32/w", work), timed(work, nothing / str(size)), unit)

        each("One random 4 KiB read (µs)", scattered(4096), lambda t: t * 1e3)
        each("One random 16 KiB row (µs)", scattered(16384), lambda t: t * 1e3)
        each("In order, 4 KiB a read (GB/s)", lambda path: stream(path, 4096), lambda t: size / t / 1e9)
        each(
            "In order, 128 KiB a read (GB/s)", lambda path: stream(path, 128 << 10), lambda t: size / t / 1e9
        )
        each("In order, 1 MiB a read (GB/s)", stream, lambda t: size / t / 1e9)
        each("Four readers at once (GB/s)", together, lambda t: 4 * size / t / 1e9)
        add(
            "`fromfile`, source not in the page cache (GB/s)",
            cold(source, on_new_mount(source, "f32/w", fromfile)),
            timed(fromfile, nothing / str(size)),
            lambda t: size / t / 1e9,
        )
        add(
            "Each of 5,000 tensors of 1 KiB (µs)",
            on_new_mount(tiny, "f32", lambda view: [(view / f"w{n}").read_bytes() for n in range(5000)]),
            timed(lambda: [(nothing / str(1024 + n)).read_bytes() for n in range(5000)]),
            lambda t: t * 1e6 / 5000,
        )
    return table
