"""Sources over HTTP: real nginx, and a server with faults."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import (
    CASES,
    TESTDATA,
    TINY,
    digest,
    expected,
    ggufs,
    mounts_on,
    peer,
    random_halves,
    refusal,
)

from testkit import models
from testkit.mounts import servers
from testkit.web import Reply


@pytest.fixture
def model(tmp_path, server):
    _, values = random_halves(tmp_path / "m.safetensors", 4096, 2048)
    return f"{server.url}/m.safetensors", values


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_nginx_gives_the_reference_values(mount, nginx, case):
    want = expected(case)
    point = mount(f"{nginx}/{(case / want['source']).relative_to(TESTDATA)}")
    for name, tensor in want["tensors"].items():
        for view in ("f32", "f16", "bf16"):
            assert digest((point / view / name).read_bytes()) == tensor[view]
    if "vocab" in want:
        assert digest((point / "vocab.txt").read_bytes()) == want["vocab"]["sha256"]


def test_refusals(nginx):
    assert "ignores range requests" in refusal("ls", f"{nginx}/whole/gguf/type-q4_k/model.gguf")
    assert "404" in refusal("ls", f"{nginx}/gguf/none.gguf")
    assert "connection refused" in refusal("ls", "http://127.0.0.1:1/m.gguf")


@pytest.mark.parametrize(
    "row", ["np.fromfile('f32/w', 'f4', 4096, offset=9906 << 14)", "np.load('npy/w.npy', 'r')[9906]"]
)
def test_one_row_costs_the_header_and_little_more(mount, server, tmp_path, row):
    peer("gguf")
    tensors = {"w": models.Stored("Q4_K", (256_000, 4096))}
    source = models.write_gguf(tmp_path / "m.gguf", tensors, models.made_up_vocabulary(256_000))
    header = source.stat().st_size - 256_000 * 2304
    point = mount(f"{server.url}/m.gguf")
    assert len(server.requests) <= 8
    # A page fault here would hold the lock that the server's thread needs.
    subprocess.run(
        [sys.executable, "-c", f"import numpy as np; assert not {row}.any()"], cwd=point, check=True
    )
    assert sum(server.sent) <= header + (4 << 20)


def test_equal_requests_merge(mount, server, model):
    path = mount(model[0]) / "f32/w"
    server.latency, before = 0.1, len(server.requests)
    with ThreadPoolExecutor(8) as threads:
        rows = list(threads.map(lambda _: np.fromfile(path, "f4", 2048, offset=1000 << 13), range(8)))
    assert all(np.array_equal(row, model[1][1000]) for row in rows) and len(server.requests) == before + 1


def test_streaming_fetches_each_byte_once(mount, server, model):
    assert (mount(model[0]) / "f32/w").read_bytes() == model[1].tobytes()
    assert sum(server.sent) == (server.root / "m.safetensors").stat().st_size


FAULTS = {
    "cut off": lambda reply: replace(reply, share=0.5),
    "503": lambda _: Reply(503),
    "429": lambda _: Reply(429, {"Retry-After": 0}),
    "another range": lambda reply: replace(reply, headers=reply.headers | {"Content-Range": "bytes 1-9/99"}),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("phase", [0, 1])
def test_every_fourth_reply_is_faulty(mount, server, model, fault, phase):
    turns = itertools.count(phase)
    server.answer = lambda request: (FAULTS[fault] if next(turns) % 4 == 0 else replace)(
        server.from_folder(request)
    )
    path = mount(model[0], "--cache-size=8MiB") / "f32/w"
    for row in range(4095, 0, -500):
        assert np.array_equal(np.fromfile(path, "f4", 2048, offset=row << 13), model[1][row])
    assert path.read_bytes() == model[1].tobytes()


def test_a_lasting_fault_gives_eio_and_then_heals(mount, server, model, log):
    path = mount(model[0]) / "f32/w"
    server.answer = lambda _: Reply(500)
    with path.open("rb", buffering=0) as file, pytest.raises(OSError) as failure:
        os.pread(file.fileno(), 4, 20 << 20)
    assert failure.value.errno == errno.EIO and "HTTP 500" in log.read_text()
    server.answer = server.from_folder
    assert path.read_bytes() == model[1].tobytes()


@pytest.mark.parametrize("honours_if_match", [True, False])
def test_a_changed_file_is_an_error(mount, server, model, log, honours_if_match):
    path = mount(model[0]) / "f32/w"
    os.utime(server.root / "m.safetensors", (1, 1))
    if not honours_if_match:
        server.answer = lambda request: server.from_folder(
            replace(request, headers={"Range": request.headers["Range"]})
        )
    with pytest.raises(OSError) as failure:
        path.read_bytes()
    assert failure.value.errno == errno.ESTALE and "changed" in log.read_text()


def test_a_signature_is_sent_as_given_and_shown_nowhere(mount, server, model, log):
    query = "X-Amz-Credential=a%2Fb&X-Amz-Signature=s3cret"
    server.answer = lambda request: server.from_folder(request) if request.query == query else Reply(403)
    point = mount(f"{model[0]}?{query}")
    server.answer = lambda _: Reply(403, body=b"s3cret has expired")
    with pytest.raises(OSError):
        (point / "f32/w").read_bytes()
    shown = [log.read_text(), *mounts_on(point), Path(f"/proc/{servers(point)[0]}/cmdline").read_text()]
    shown += [
        refusal("info", f"{model[0]}?{query}"),
        refusal("info", f"http://me:s3cret@127.0.0.1:1/m?{query}"),
    ]
    assert "expired" in shown[0] and "s3cret" not in "".join(shown)


def test_siblings_are_found_beside_a_name_with_spaces(server, tmp_path):
    shutil.copytree(TESTDATA / "gguf/split-3", tmp_path / "my models")
    listing = ggufs("ls", f"{server.url}/my%20models/model-00002-of-00003.gguf", "f32").stdout.decode()
    assert sorted(listing.split()) == sorted(expected(TESTDATA / "gguf/split-3")["tensors"])


def test_ollama(tmp_path):
    store, name = tmp_path / "OLLAMA_MODELS", digest(TINY.read_bytes())
    manifest = store / "manifests/registry.ollama.ai/library/tiny/latest"
    manifest.parent.mkdir(parents=True)
    layer = f'{{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:{name}"}}'
    manifest.write_text(f'{{"layers": [{layer}]}}')
    assert "ollama pull" in refusal("ls", "ollama:tiny")
    (store / "blobs").mkdir()
    shutil.copy(TINY, store / f"blobs/sha256-{name}")
    assert ggufs("cat", "ollama:tiny", "f32/output_norm.weight").stdout == np.ones(256, "f4").tobytes()
    assert "ollama list" in refusal("ls", "ollama:tiny:7b")
