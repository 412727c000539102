"""One 45 M-weight tensor, m.weight, in each safetensors scheme, with its own library's decoder."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness import SHAPE, WEIGHTS
from testkit.models import Stored

ROWS, COLUMNS = SHAPE
RANDOM = np.random.default_rng(0)


@dataclass
class Scheme:
    name: str
    tensors: dict[str, Stored]
    settings: dict[str, Any]
    library: Callable[[], Any] | None = None
    """Decodes tensors that are in memory already, to float32 where it can."""


def codes(kind: str, *shape: int, low: int = 0, high: int = 256) -> Stored:
    item = np.dtype(kind[0].lower() + "4" if kind.endswith("32") else "i1" if kind == "I8" else "u1")
    data = RANDOM.integers(low, high, (*shape[:-1], shape[-1] * item.itemsize), np.uint8)
    return Stored(kind, shape, data.view(item))


def fp8(*shape: int) -> Stored:
    return codes("F8_E4M3", *shape, high=0x7F)


def exponents(*shape: int) -> Stored:
    return codes("U8", *shape, low=118, high=126)


def scales(kind: str, *shape: int) -> Stored:
    return Stored(kind, shape, RANDOM.uniform(0.01, 0.02, shape).astype("f2" if kind == "F16" else "f4"))


def marker(settings: dict[str, Any]) -> Stored:
    text = np.frombuffer(json.dumps(settings).encode(), np.uint8)
    return Stored("U8", text.shape, text)


def order(groups: int) -> Stored:
    return Stored("I32", (COLUMNS,), RANDOM.permutation(np.arange(COLUMNS, dtype=np.int32) % groups))


def in_torch(stored: Stored) -> Any:
    import torch

    tensor = torch.from_numpy(stored.data)
    return tensor.view(torch.float8_e4m3fn) if stored.kind == "F8_E4M3" else tensor


def compressed_tensors(name: str, form: str, tensors: dict[str, Stored], **weights: Any) -> Scheme:
    from compressed_tensors.compressors import BaseCompressor
    from compressed_tensors.quantization import QuantizationArgs

    compressor, arguments = BaseCompressor.load_from_registry(form), QuantizationArgs(**weights)
    loaded = {leaf: in_torch(stored) for leaf, stored in tensors.items()}
    settings = {"quant_method": "compressed-tensors", "config_groups": {"g": {"weights": weights}}}
    return Scheme(name, tensors, settings, lambda: compressor.decompress_weight(dict(loaded), arguments))


def from_compressed_tensors() -> Iterator[Scheme]:
    for name, strategy, shape in (
        ("FP8, blocks", {"strategy": "block", "block_structure": [128, 128]}, (ROWS // 128, COLUMNS // 128)),
        ("FP8, rows", {"strategy": "channel"}, (ROWS, 1)),
    ):
        tensors = {"weight": fp8(*SHAPE), "weight_scale": scales("F32", *shape)}
        yield compressed_tensors(name, "float-quantized", tensors, num_bits=8, type="float", **strategy)
    tensors = {"weight": codes("I8", *SHAPE), "weight_scale": scales("F32", ROWS, 1)}
    yield compressed_tensors("compressed-tensors int8", "int-quantized", tensors, strategy="channel")
    tensors = {"weight_packed": codes("I32", ROWS, COLUMNS // 8), "weight_scale": scales("F32", ROWS, 32)}
    tensors["weight_shape"] = Stored("I64", (2,), np.array(SHAPE))
    for name, more in (("int4", {}), ("int4, reordered", {"weight_g_idx": order(32)})):
        name = f"compressed-tensors {name}"
        yield compressed_tensors(name, "pack-quantized", tensors | more, num_bits=4, group_size=128)
    tensors = {"weight_packed": codes("U8", ROWS, COLUMNS // 2), "weight_scale": fp8(ROWS, COLUMNS // 16)}
    tensors["weight_global_scale"] = scales("F32", 1)
    settings: dict[str, Any] = {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16}
    yield compressed_tensors("NVFP4", "nvfp4-pack-quantized", tensors, **settings)


def from_bitsandbytes() -> Iterator[Scheme]:
    import bitsandbytes.functional as bnb
    import torch

    def four_bits(name: str, kind: str, double: bool) -> Scheme:
        packed, state = bnb.quantize_4bit(torch.randn(SHAPE), quant_type=kind, compress_statistics=double)
        parts = {"weight": packed} | {f"weight.{leaf}": t for leaf, t in state.as_dict(packed=True).items()}
        tensors = {
            leaf: Stored("U8" if t.dtype == torch.uint8 else "F32", tuple(t.shape), t.numpy())
            for leaf, t in parts.items()
        }
        return Scheme(f"bitsandbytes {name}", tensors, {}, lambda: bnb.dequantize_4bit(packed, state))

    yield four_bits("NF4", "nf4", double=False)
    yield four_bits("FP4, double", "fp4", double=True)
    tensors = {"weight": codes("I8", *SHAPE), "SCB": scales("F32", ROWS)}
    loaded = [in_torch(stored) for stored in tensors.values()]
    yield Scheme("bitsandbytes int8", tensors, {}, lambda: bnb.int8_vectorwise_dequant(*loaded))


def from_mlx() -> Iterator[Scheme]:
    import mlx.core as mx

    def scheme(name: str, companions: dict[str, Stored], **settings: Any) -> Scheme:
        tensors = {"weight": codes("U32", ROWS, COLUMNS * settings["bits"] // 32)} | companions
        loaded = [mx.array(stored.data) for stored in tensors.values()]
        return Scheme(
            name, tensors, settings, lambda: mx.eval(mx.dequantize(*loaded, **settings, dtype=mx.float32))
        )

    affine = {"scales": scales("F16", ROWS, COLUMNS // 64), "biases": scales("F16", ROWS, COLUMNS // 64)}
    for bits in (3, 4, 8):
        yield scheme(f"MLX, {bits} bits", affine, bits=bits, group_size=64)
    yield scheme("MXFP4", {"scales": exponents(ROWS, COLUMNS // 32)}, bits=4, group_size=32, mode="mxfp4")


def from_comfy() -> Iterator[Scheme]:
    tensors = {"weight": codes("U8", ROWS, COLUMNS // 2), "weight_scale": fp8(ROWS, COLUMNS // 16)}
    tensors |= {"weight_scale_2": scales("F32", 1), "comfy_quant": marker({"format": "nvfp4"})}
    yield Scheme("NVFP4, ComfyUI", tensors, {})


def transposed() -> Iterator[Scheme]:
    import torch
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors as convert

    groups = (4, WEIGHTS // 4 // COLUMNS, COLUMNS // 32)
    tensors = {"weight_blocks": codes("U8", *groups, 16), "weight_scales": exponents(*groups)}
    loaded = [in_torch(stored) for stored in tensors.values()]
    yield Scheme("MXFP4, gpt-oss (transposed)", tensors, {}, lambda: convert(*loaded, dtype=torch.float32))
    for name, bits, more in (
        ("3 bits", 3, {}),
        ("4 bits", 4, {}),
        ("4 bits, reordered", 4, {"g_idx": order(32)}),
        ("8 bits", 8, {}),
    ):
        tensors = {
            "qweight": codes("I32", COLUMNS * bits // 32, ROWS),
            "qzeros": codes("I32", 32, ROWS * bits // 32),
        }
        tensors |= {"scales": scales("F16", 32, ROWS)} | more
        yield Scheme(f"GPTQ, {name} (transposed)", tensors, {"quant_method": "gptq"})
    tensors = {"qweight": codes("I32", COLUMNS, ROWS // 8), "qzeros": codes("I32", 32, ROWS // 8)}
    yield Scheme("AWQ (transposed)", tensors | {"scales": scales("F16", 32, ROWS)}, {"quant_method": "awq"})


def every_scheme() -> Iterator[Scheme]:
    for family in (from_compressed_tensors, from_bitsandbytes, from_mlx, from_comfy, transposed):
        yield from family()
