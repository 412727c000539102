"""A tensor behind a slow server."""

from pathlib import Path

from bench.harness import WEIGHTS, Table, on_new_mount, process, race, timed
from bench.reads import one_tensor, stream
from testkit import ggml
from testkit.mounts import GGUFS
from testkit.web import Server


def remote(folder: Path) -> Table:
    table = Table(
        "45 M weights over HTTP, with 50 ms a request and 50 MB/s a connection (MB/s of stored bytes)",
        *("Type", "`curl`", "Streaming f32", "Ratio", "`ggufs cat`, whole process"),
    )
    with Server(folder, latency=0.05, bytes_per_second=50e6) as server:
        for kind in ("Q4_K", "Q8_0", "BF16"):
            source, size = one_tensor(folder, kind), ggml.stored_bytes(kind, WEIGHTS)
            url, end = f"{server.url}/{source.name}", source.stat().st_size
            trials = {
                "curl": timed(process, "curl", "-sf", "--range", f"{end - size}-{end - 1}", url),
                "mount": on_new_mount(url, "f32/w", stream),
                "cat": timed(process, GGUFS, "cat", url, "f32/w"),
            }
            rate = {name: size / t / 1e6 for name, t in race(trials, 5).items()}
            table.row(kind, rate["curl"], rate["mount"], rate["mount"] / rate["curl"], rate["cat"])
    return table
