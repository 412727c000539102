"""What a user would write without ggufs."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np


def values(source: Path) -> Any:
    return ((t.name, gguf.dequantize(t.data, t.tensor_type)) for t in gguf.GGUFReader(source).tensors)


def convert(source: Path, target: Path) -> None:
    import torch
    from safetensors.torch import save_file

    save_file({name: torch.tensor(a, dtype=torch.bfloat16) for name, a in values(source)}, target)


def stats(source: Path) -> list[Any]:
    return [
        (a.min(), a.max(), a.mean(dtype="f8"), a.std(dtype="f8"), np.count_nonzero(a), np.isfinite(a).sum())
        for _, a in values(source)
    ]


def diff(first: Path, second: Path) -> list[Any]:
    def compare(a: np.ndarray, b: np.ndarray) -> Any:
        error = a - b
        return error @ error, abs(error).max(), a @ a, b @ b, a @ b

    pairs = zip(values(first), values(second), strict=True)
    return [compare(a.ravel().astype("f8"), b.ravel().astype("f8")) for (_, a), (_, b) in pairs]


def block_fp8_to_bf16(source: Path) -> Any:
    from safetensors.torch import load_file

    tensors = load_file(source / "model.safetensors")
    codes, scale = tensors["m.weight"], tensors["m.weight_scale_inv"]
    blocks = codes.float().view(scale.shape[0], 128, scale.shape[1], 128)
    return blocks.mul_(scale[:, None, :, None]).bfloat16().view(codes.shape)


def first_logits(folder: Path, **options: str) -> Any:
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.bfloat16, local_files_only=True, **options
    )
    with torch.no_grad():
        return model(torch.arange(8)[None]).logits
