"""Writes model files of any size."""

import json
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from testkit import ggml

Shape = tuple[int, ...]
ITEM_BYTES = {"I64": 8, "F32": 4, "I32": 4, "U32": 4, "F16": 2, "BF16": 2}


@dataclass(frozen=True)
class Stored:
    """A tensor whose bytes are data, repeated to fill it. Without data it is a hole in the file."""

    kind: str
    shape: Shape
    data: np.ndarray | None = None

    def write(self, file: BinaryIO, size: int) -> None:
        end = file.tell() + size
        while self.data is not None and file.tell() < end:
            file.write(np.ascontiguousarray(self.data).reshape(-1).view(np.uint8)[: end - file.tell()].data)
        file.seek(end)


def sampled(kind: str, *shape: int) -> Stored:
    return Stored(kind, shape, ggml.sample(kind))


def write_gguf(
    path: Path, tensors: Mapping[str, Stored], keys: Mapping[str, Any] | None = None, arch: str = "llama"
) -> Path:
    import gguf  # Only the tests that write a GGUF need it.

    writer = gguf.GGUFWriter(path, arch)
    for key, value in (keys or {}).items():
        kind = gguf.GGUFValueType.get_type(value)
        writer.add_key_value(key, value, gguf.GGUFValueType.UINT32 if kind.name == "INT32" else kind)
    sizes = [ggml.stored_bytes(t.kind, prod(t.shape)) for t in tensors.values()]
    for (name, t), size in zip(tensors.items(), sizes, strict=True):
        writer.add_tensor_info(name, t.shape, np.dtype(np.int8), size, ggml.TYPES[t.kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("r+b") as file:
        file.seek(0, 2)
        for t, size in zip(tensors.values(), sizes, strict=True):
            file.seek(-file.tell() % 32, 1)
            t.write(file, size)
        file.truncate()
    return path


def write_safetensors(path: Path, tensors: Mapping[str, Stored]) -> Path:
    header, end = {}, 0
    sizes = [prod(t.shape) * ITEM_BYTES.get(t.kind, 1) for t in tensors.values()]
    for (name, t), size in zip(tensors.items(), sizes, strict=True):
        header[name] = {"dtype": t.kind, "shape": t.shape, "data_offsets": (end, end + size)}
        end += size
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for t, size in zip(tensors.values(), sizes, strict=True):
            t.write(file, size)
        file.truncate()
    return path


def write_checkpoint(folder: Path, tensors: Mapping[str, Stored], quantization: Mapping[str, Any]) -> Path:
    folder.mkdir()
    write_safetensors(folder / "model.safetensors", tensors)
    (folder / "config.json").write_text(json.dumps({"quantization_config": quantization}))
    return folder


def llama(
    path: Path,
    weights: Callable[[str, int, int], Stored],
    tokenizer: Mapping[str, Any],
    *,
    layers: int,
    width: int,
    hidden: int,
    heads: int,
) -> Path:
    """A Llama whose matrices come from weights(name, rows, columns)."""
    tokens = len(tokenizer["tokenizer.ggml.tokens"])
    ones = Stored("F32", (width,), np.ones(width, np.float32))
    tensors = {f"{name}.weight": weights(name, tokens, width) for name in ("token_embd", "output")}
    tensors["output_norm.weight"] = ones
    shapes = {"attn_q": (width, width), "attn_k": (width // 4, width), "attn_v": (width // 4, width)}
    shapes |= {"attn_output": (width, width), "ffn_down": (width, hidden)}
    shapes |= {"ffn_gate": (hidden, width), "ffn_up": (hidden, width)}
    for n in range(layers):
        tensors |= {f"blk.{n}.{name}.weight": weights(name, *shape) for name, shape in shapes.items()}
        tensors |= {f"blk.{n}.attn_norm.weight": ones, f"blk.{n}.ffn_norm.weight": ones}
    keys: dict[str, Any] = {
        "llama.block_count": layers, "llama.embedding_length": width, "llama.feed_forward_length": hidden,
        "llama.attention.head_count": heads, "llama.attention.head_count_kv": heads // 4,
        "llama.context_length": 2048, "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "llama.rope.dimension_count": width // heads, "llama.vocab_size": tokens,
    }  # fmt: skip
    return write_gguf(path, tensors, {**keys, **tokenizer})


def vocabulary(pieces: Sequence[str]) -> dict[str, Any]:
    """The keys of a SentencePiece tokenizer with three special tokens, and then these."""
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": ["<unk>", "<s>", "</s>", *pieces],
        "tokenizer.ggml.scores": [-float(n) for n in range(3 + len(pieces))],
        "tokenizer.ggml.token_type": [2, 3, 3] + [1] * len(pieces),
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
    }


def made_up_vocabulary(tokens: int) -> dict[str, Any]:
    return vocabulary([f"▁w{n:x}" for n in range(3, tokens)])
