"""Real mounts, read by numpy and coreutils."""

import json
import mmap
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import CASES, TESTDATA, TINY, digest, expected, peer, random_halves, shell, write_arrays

from testkit.mounts import counters


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_numpy_reads_the_reference_values(mount, case):
    want = expected(case)
    point = mount(case / want["source"])
    for name, tensor in want["tensors"].items():
        for view in ("f32", "f16", "bf16"):
            assert digest(np.fromfile(point / view / name, np.uint8)) == tensor[view], f"{view}/{name}"
        array = np.load(point / f"npy/{name}.npy")
        assert list(array.shape) == tensor["shape"]
        with np.errstate(over="ignore"):
            assert digest(array.astype(np.float32).tobytes()) == tensor["f32"]
        assert os.getxattr(point / "f32" / name, "user.shape").decode() == "x".join(map(str, tensor["shape"]))
    if "vocab" in want:
        assert (point / "vocab.txt").read_bytes() == (case / "expected-vocab.txt").read_bytes()


def test_cat_and_head(mount):
    case = TESTDATA / "gguf/type-q4_k"
    path, want = mount(case) / "f32/real.2d", expected(case)["tensors"]["real.2d"]
    assert digest(subprocess.check_output(["cat", path])) == want["f32"]
    assert np.frombuffer(subprocess.check_output(["head", "-c32", path]), "f4").tolist() == want["head"]
    assert os.getxattr(path, "user.type") == b"Q4_K"


def test_ordinary_tools(mount, tmp_path):
    source, values = random_halves(tmp_path / "m.safetensors", 701, 1003)
    values.tofile(tmp_path / "want")
    shell(
        f"""
        [[ $(ls -l mnt/f32) == *" {values.nbytes} "*" w" ]]
        [[ $(find mnt -name w -type f | wc -l) == 4 ]]
        [[ $(du -k mnt/f32/w | cut -f1) == {-(-values.nbytes // 1024)} ]]
        [[ $(df --output=fstype mnt) == *fuse.ggufs ]]
        [[ $(stat -c '%s %a %h' mnt/f32/w) == "{values.nbytes} 444 1" ]]
        [[ $(sha256sum < mnt/f32/w) == $(sha256sum < want) ]]
        cmp <(tail -c 1001 mnt/f32/w) <(tail -c 1001 want)
        cmp <(dd if=mnt/f32/w bs=777 skip=5 count=99) <(dd if=want bs=777 skip=5 count=99)
        cp mnt/f32/w copy && cmp copy want
        tar -c mnt | tar -xO mnt/f32/w | cmp - want
        rsync -r --chmod=u+w mnt/ synced && cmp synced/f32/w want
        [[ $(getfattr -d mnt/f32/w) == *'user.shape="701x1003"'* ]]
        """,
        cwd=mount(source).parent,
    )


@pytest.mark.parametrize("sharing", [mmap.MAP_SHARED, mmap.MAP_PRIVATE])
def test_mmap(mount, tmp_path, sharing):
    source, values = random_halves(tmp_path / "m.safetensors", 3001, 1003)
    with (mount(source) / "f32/w").open("rb") as file:
        pages = mmap.mmap(file.fileno(), 0, sharing, mmap.PROT_READ)
    assert pages[5_000_001:5_009_999] == values.tobytes()[5_000_001:5_009_999]
    assert pages[:] == values.tobytes()


def test_loaders_map_their_files_from_16_threads(mount, tmp_path):
    torch, safetensors = peer("torch"), peer("safetensors")
    source, values = random_halves(tmp_path / "m.safetensors", 2048, 1500)
    point = mount(source)

    def load(n):
        rows = slice(128 * n, 128 * (n + 1))
        with safetensors.safe_open(point / "safetensors/f32.safetensors", "pt") as file:
            whole = file.get_slice("w")[rows]
        mapped = torch.from_file(str(point / "bf16/w"), size=values.size, dtype=torch.bfloat16)
        return (
            np.array_equal(np.load(point / "npy/w.npy", mmap_mode="r")[rows], values[rows]),
            np.array_equal(whole.numpy(), values[rows]),
            torch.equal(mapped.view(values.shape)[rows], torch.from_numpy(values[rows]).bfloat16()),
        )

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(load, range(16))) == [(True, True, True)] * 16


def test_whole_model_files_keep_integers_and_norms(mount, tmp_path):
    peer("safetensors")
    arrays = {"ids": np.array([2**60 + 1]), "norm": np.float32([0.1, 3]), "w": np.float32([[0.1, 3]])}
    point = mount(write_arrays(tmp_path / "m.safetensors", **arrays))
    loaded = peer("safetensors.numpy").load_file(point / "safetensors/f16.safetensors")
    for name, want in (arrays | {"w": arrays["w"].astype(np.float16)}).items():
        assert loaded[name].dtype == want.dtype and np.array_equal(loaded[name], want)
    assert np.load(point / "npy/ids.npy").tolist() == [2**60 + 1]


def test_text_is_printfs_and_reads_back(mount, tmp_path):
    values = np.random.default_rng(1).integers(0, 1 << 32, (300, 333), np.uint32).view(np.float32)
    values[np.isnan(values)] = np.inf
    path = mount(write_arrays(tmp_path / "m.safetensors", w=values)) / "text/w.tsv"
    np.savetxt(tmp_path / "want", values, "%15.8e", "\t")
    assert path.read_bytes() == (tmp_path / "want").read_bytes()
    assert np.loadtxt(path, np.float32).tobytes() == values.tobytes()


def test_counters_show_the_cache_at_work(mount, tmp_path):
    source, values = random_halves(tmp_path / "m.safetensors", 1024, 4096)
    point = mount(source, "--cache-size", "1MiB")
    with (point / "f32/w").open("rb", buffering=0) as file:
        os.pread(file.fileno(), 4, 1 << 20)
        first = counters(point)
        os.pread(file.fileno(), 4, (1 << 20) + 4)
        again = counters(point)
        for row in range(0, 1024, 2):
            assert os.pread(file.fileno(), 4096, row << 14) == values[row, :1024].tobytes()
    last = counters(point)
    assert 0 < first["weights_decoded"] == again["weights_decoded"] <= 16384
    assert again["cache_hits"] == first["cache_hits"] + 1
    assert last["cache_evictions"] > 0 and last["cache_bytes"] <= last["cache_limit"] == 1 << 20


@pytest.mark.parametrize("length", [128 << 10, 200_001, 1 << 20, 3 << 20])
def test_streaming_decodes_each_weight_once(mount, tmp_path, length):
    source, values = random_halves(tmp_path / "m.safetensors", 4099, 1003)
    point = mount(source)
    with (point / "f32/w").open("rb", buffering=0) as file:
        assert b"".join(iter(lambda: file.read(length), b"")) == values.tobytes()
    after = counters(point)
    assert after["bytes_served"] == values.nbytes and after["cache_bytes"] < 1 << 20
    assert after["weights_decoded"] < 1.5 * values.size


def test_metadata_is_what_gguf_py_reads(mount):
    fields = peer("gguf").GGUFReader(TINY).fields
    want = {key: field.contents() for key, field in fields.items() if not key.startswith("GGUF.")}
    want["llama.attention.layer_norm_rms_epsilon"] = pytest.approx(1e-5)
    assert json.loads((mount(TINY) / "metadata.json").read_text()) == want
