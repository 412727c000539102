"""Values against the reference libraries, run now, at every level of SIMD."""

import json

import numpy as np
import pytest
from support import assert_same_bits, ggufs, peer, public, write_arrays

from testkit import ggml, models

FP8 = {
    "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2", "F8_E8M0": "float8_e8m0fnu",
    "F8_E4M3FNUZ": "float8_e4m3fnuz", "F8_E5M2FNUZ": "float8_e5m2fnuz",
}  # fmt: skip


@pytest.fixture(autouse=True, params=["scalar", "avx2", "avx512"])
def level(request, monkeypatch):
    """On arm64, the two higher caps both give NEON."""
    monkeypatch.setenv("GGUFS_SIMD", request.param)
    with np.errstate(all="ignore"):
        yield


def read(source, path, dtype=np.float32):
    return np.frombuffer(ggufs("cat", source, path).stdout, dtype)


@pytest.mark.parametrize("kind", ggml.DECODED)
def test_random_blocks_decode_as_in_ggml(tmp_path, kind):
    peer("gguf")
    shape = (100, 2816)
    stored = np.random.default_rng(1).integers(0, 256, ggml.stored_bytes(kind, 100 * 2816), np.uint8)
    source = models.write_gguf(tmp_path / "m.gguf", {"w": models.Stored(kind, shape, stored)})
    assert_same_bits(read(source, "f32/w"), ggml.dequantize(kind, stored))


@pytest.mark.parametrize("kind", FP8)
def test_all_256_codes(tmp_path, kind):
    codes = np.arange(256, dtype=np.uint8)
    source = models.write_safetensors(tmp_path / "m.safetensors", {"w": models.Stored(kind, (256,), codes)})
    assert_same_bits(read(source, "f32/w"), codes.view(getattr(peer("ml_dtypes"), FP8[kind])).astype("f4"))


@pytest.mark.parametrize(
    ("view", "name"),
    [("f8_e4m3", FP8["F8_E4M3"]), ("f8_e5m2", FP8["F8_E5M2"]), ("f16", "float16"), ("bf16", "bfloat16")],
)
def test_narrowing_on_every_tie_and_boundary(tmp_path, view, name):
    peer("ml_dtypes")
    # Every value and every tie of these formats ends in twelve zero bits. Each is tried with its neighbours.
    bits = (np.arange(1 << 20, dtype=np.uint32) << 12)[:, None] + np.uint32([0, 1, 0xFFF])
    values = bits.view(np.float32)
    source = write_arrays(tmp_path / "m.safetensors", w=values)
    assert_same_bits(read(source, f"{view}/w", name), values.ravel().astype(name))


@pytest.mark.parametrize(
    "release", ["deepseek-ai--DeepSeek-V3", "deepseek-ai--DeepSeek-V3.2", "Qwen--Qwen3-32B-FP8"]
)
def test_published_configs_give_their_blocks(tmp_path, release):
    config = json.loads(public(f"configs/{release}_config.json").read_text())
    random, (rows, columns) = np.random.default_rng(1), config["quantization_config"]["weight_block_size"]
    codes, scales = random.integers(0, 0x7F, (576, 192), np.uint8), random.random((5, 2), np.float32)
    tensors = {
        "m.weight": models.Stored("F8_E4M3", codes.shape, codes),
        "m.weight_scale_inv": models.Stored("F32", scales.shape, scales),
    }
    source = models.write_checkpoint(tmp_path / "m", tensors, {})
    (source / "config.json").write_text(json.dumps(config))
    spread = scales.repeat(rows, 0).repeat(columns, 1)[:576, :192]
    want = codes.view(peer("ml_dtypes").float8_e4m3fn).astype(np.float32) * spread
    assert_same_bits(read(source, "f32/m.weight"), want.ravel())
    assert "quantization_config" not in json.loads(ggufs("cat", source, "hf/bf16/config.json").stdout)
