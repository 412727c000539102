"""hf:// sources, against a stand-in on loopback."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hub import COMMIT, TOKEN, Hub
from support import TESTDATA, TINY, digest, expected, ggufs, mounts_on, on_terminal, random_halves, refusal

from testkit.mounts import servers
from testkit.web import Reply, Server

SHARDED, WEIGHT = TESTDATA / "safetensors/fp8-block", "model.layers.0.mlp.down_proj.weight"


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    for owner in ("open", "gated", "private"):
        shutil.copytree(SHARDED, tmp_path / owner / "model" / COMMIT)
    with Server(tmp_path) as storage:
        yield Hub(server, storage)


def release(hub, repo, commit=COMMIT):
    folder = hub.api.root / repo / commit
    folder.mkdir(parents=True)
    return folder


def reads_the_weight(address):
    return (
        digest(ggufs("cat", address, f"f32/{WEIGHT}").stdout) == expected(SHARDED)["tensors"][WEIGHT]["f32"]
    )


@pytest.mark.parametrize(
    "address",
    [
        "hf://open/model",
        f"hf://open/model@{COMMIT}/",
        "hf://open/model/model-00002-of-00002.safetensors",
        "hf://old/name",
        "{}/open/model",
        "{}/open/model/tree/main",
        "{}/open/model/blob/main/model.safetensors.index.json",
        "{}/open/model/resolve/main/model-00001-of-00002.safetensors?download=true",
    ],
)
def test_addresses(hub, address):
    assert reads_the_weight(address.format(hub.api.url))


def test_several_quantizations_are_listed(hub):
    folder = release(hub, "open/gguf")
    shutil.copy(TINY, folder / "m-Q4_K_M.gguf")
    shutil.copytree(TESTDATA / "gguf/split-3", folder / "Q8_0")
    said = refusal("ls", "hf://open/gguf")
    assert "2 models" in said and "Q8_0/model-00001-of-00003.gguf, m-Q4_K_M.gguf" in said
    assert b"f32/" in ggufs("ls", "hf://open/gguf/Q8_0").stdout


@pytest.mark.parametrize(
    ("address", "token", "cause"),
    [
        ("gated/model", "", "gated; accept its terms"),
        ("private/model", "", "private and needs HF_TOKEN"),
        ("open/modle", TOKEN, "misspelt"),
        ("open/model", "hf_old", "HF_TOKEN is invalid"),
        ("open/model@v9", "", 'no revision "v9"'),
        ("open/model/none.gguf", "", "no such file"),
        ("model", "", "OWNER/REPO"),
    ],
)
def test_each_refusal_has_its_message(hub, monkeypatch, address, token, cause):
    monkeypatch.setenv("HF_TOKEN", token)
    assert cause in refusal("ls", f"hf://{address}")


def test_the_token_goes_to_the_endpoint_alone(hub, mount, monkeypatch, log):
    monkeypatch.setenv("HF_TOKEN", TOKEN + "\n")
    random_halves(release(hub, "private/big") / "model.safetensors", 1024, 1024)
    point = mount("hf://private/big")
    hub.storage.answer = lambda _: Reply(403)
    with pytest.raises(OSError):
        (point / "f32/w").read_bytes()
    assert hub.storage.requests and "s3cret" not in str(hub.storage.requests)
    shown = log.read_text() + mounts_on(point)[0] + Path(f"/proc/{servers(point)[0]}/cmdline").read_text()
    assert "403" in shown and "s3cret" not in shown and hub.signature not in shown
    assert (point / "f32/w").stat().st_mode & 0o777 == 0o400


def test_a_listing_cannot_lead_the_token_elsewhere(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.tree = lambda *_: Reply(200, {"Link": f'<{hub.storage.url}/more>; rel="next"'}, b"[]")
    assert "another host" in refusal("ls", "hf://open/model") and not hub.storage.requests


def test_an_expired_url_is_renewed_at_the_pinned_commit(hub, mount):
    _, values = random_halves(release(hub, "open/big") / "m.safetensors", 4096, 1024)
    point = mount("hf://open/big/m.safetensors")
    hub.main, hub.signature, before = "d1" * 20, "signed2", len(hub.api.requests)
    (release(hub, "open/big", hub.main) / "m.safetensors").write_bytes(bytes(9 << 20))
    assert np.array_equal(np.load(point / "npy/w.npy"), values)
    assert [request.path for request in hub.api.requests[before:]] == [
        f"/open/big/resolve/{COMMIT}/m.safetensors"
    ]


def test_the_local_cache_is_used(hub, tmp_path, monkeypatch):
    cached = tmp_path / "HF_HOME/hub/models--open--model"
    for folder in ("blobs", "refs", f"snapshots/{COMMIT}"):
        (cached / folder).mkdir(parents=True)
    (cached / "refs/main").write_text(COMMIT)
    for file in SHARDED.iterdir():
        shutil.copy(file, cached / "blobs" / digest(file.read_bytes()))
        (cached / "snapshots" / COMMIT / file.name).symlink_to(f"../../blobs/{digest(file.read_bytes())}")
    assert reads_the_weight("hf://open/model") and not hub.storage.requests

    hub.api.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert reads_the_weight("hf://open/model") and reads_the_weight(cached / "snapshots" / COMMIT)
    assert "HF_HUB_OFFLINE" in refusal("ls", "hf://gated/model") and not hub.api.requests


def test_opening_shards_shows_progress(hub):
    hub.storage.latency = 0.11
    assert "reading headers" in on_terminal("ls", "hf://open/model")[0]
