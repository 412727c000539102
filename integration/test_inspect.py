"""info, stats, diff and plot, against numpy in float64."""

import json

import numpy as np
import pytest
from support import TINY, ggufs, on_terminal, peer, refusal, write_arrays

RANDOM = np.random.default_rng(1)
ARRAYS = {
    "heavy": RANDOM.standard_t(3, (2500, 1001)).astype(np.float32),
    "far_from_zero": (1e4 + 1e-2 * RANDOM.standard_normal(300_001)).astype(np.float32),
    "huge": np.float32([3e38, -3e38, 1e38, 0]),
    "sparse": np.float32(RANDOM.random((70, 33)) > 0.9),
}


def report(*args):
    return json.loads(ggufs(*args, "--json").stdout)


def close_to(**figures):
    return {name: pytest.approx(value, rel=1e-9) for name, value in figures.items()}


def test_info_agrees_with_gguf_py():
    tensors, info = peer("gguf").GGUFReader(TINY).tensors, report("info", TINY)
    count, size = sum(t.n_elements for t in tensors), sum(t.n_bytes for t in tensors)
    assert (info["architecture"], info["parameters"], info["stored_bytes"]) == ("llama", count, size)
    assert info["bits_per_weight"] == pytest.approx(8 * size / count)
    assert {t["name"]: t["type"] for t in info["tensors"]} == {t.name: t.tensor_type.name for t in tensors}


def test_stats(tmp_path):
    measured = report("stats", "--check", write_arrays(tmp_path / "m.safetensors", **ARRAYS))["tensors"]
    assert [got["name"] for got in measured] == list(ARRAYS)
    for got in measured:
        a = ARRAYS[got["name"]].astype(np.float64)
        assert got == got | close_to(
            min=a.min(), max=a.max(), mean=a.mean(), std=a.std(), zeros=(a == 0).sum()
        )


def test_a_planted_nan_is_located(tmp_path):
    experts = RANDOM.standard_normal((8, 700, 512), np.float32)
    experts[5, 613, 77], experts[7, 0, 0] = np.nan, -np.inf
    source = write_arrays(tmp_path / "m.safetensors", exps=experts)
    assert "NaN at expert 5, row 613, column 77" in refusal("stats", "--check", source)
    (got,) = report("stats", source)["tensors"]
    assert got == got | close_to(nan=1, inf=1, std=experts[np.isfinite(experts)].std(dtype=np.float64))


def test_diff(tmp_path):
    noisy = {
        name: a * (1 - RANDOM.random(a.shape, np.float32) / 10**n)
        for n, (name, a) in enumerate(ARRAYS.items())
    }
    one = np.ones(6, np.float32)
    first = write_arrays(tmp_path / "a.safetensors", **ARRAYS, gone=one, turned=one)
    second = write_arrays(tmp_path / "b.safetensors", **noisy, new=one, turned=one.reshape(2, 3))
    found = report("diff", first, second)
    assert [got["name"] for got in found["tensors"]] == list(ARRAYS)
    assert (found["only_in_a"], found["only_in_b"], found["shape_mismatch"][0]["name"]) == (
        ["gone"],
        ["new"],
        "turned",
    )
    for got in found["tensors"]:
        a, b = (side[got["name"]].astype(np.float64).ravel() for side in (ARRAYS, noisy))
        norm = np.linalg.norm
        want = close_to(
            rmse=norm(a - b) / a.size**0.5,
            relative_error=norm(a - b) / norm(a),
            cosine=a @ b / norm(a) / norm(b),
        )
        assert got == got | want and got["max_error"] == pytest.approx(abs(a - b).max(), rel=1e-7)


def test_colour_and_histograms_are_for_terminals():
    piped = ggufs("stats", TINY).stdout.decode()
    assert piped.isascii() and "\x1b" not in piped
    coloured, plain = on_terminal("stats", TINY)[0], on_terminal("stats", TINY, NO_COLOR="1")[0]
    assert "\x1b[1m" in coloured and "\x1b" not in plain and "█" in plain


def test_plot_keeps_one_nan_visible(tmp_path):
    peer("matplotlib")
    values = RANDOM.standard_normal((3000, 2000), np.float32)

    def magenta_pixels():
        ggufs("plot", write_arrays(tmp_path / "m.safetensors", w=values), "w", "-o", tmp_path / "w.png")
        pixels = peer("matplotlib.image").imread(tmp_path / "w.png")[..., :3]
        return (abs(pixels - [1, 0, 1]) < 0.02).all(axis=-1).sum()

    assert magenta_pixels() == 0
    values[1234, 567] = np.nan
    assert magenta_pixels() > 0
