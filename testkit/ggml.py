"""ggml's own C routines, from the llama.cpp package in this Python's prefix."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache

import numpy as np

TYPES = {
    "F32": 0, "F16": 1, "BF16": 30, "Q4_0": 2, "Q4_1": 3, "Q5_0": 6, "Q5_1": 7, "Q8_0": 8,
    "Q2_K": 10, "Q3_K": 11, "Q4_K": 12, "Q5_K": 13, "Q6_K": 14, "IQ4_NL": 20, "IQ4_XS": 23,
    "IQ1_S": 19, "IQ1_M": 29, "IQ2_XXS": 16, "IQ2_XS": 17, "IQ2_S": 22, "IQ3_XXS": 18, "IQ3_S": 21,
    "TQ1_0": 34, "TQ2_0": 35, "MXFP4": 39, "NVFP4": 40, "Q1_0": 41,
}  # fmt: skip
DECODED = [name for name in TYPES if name != "F32"]
"""The types that have a to_float."""


class _Traits(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("block_weights", ctypes.c_int64),
        ("interleave", ctypes.c_int64),
        ("block_bytes", ctypes.c_size_t),
        ("is_quantized", ctypes.c_bool),
        ("to_float", ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)),
    )


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(f"{sys.prefix}/lib/libggml-base.so")
    library.ggml_get_type_traits.restype = ctypes.POINTER(_Traits)
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    library.ggml_quantize_chunk.argtypes = (ctypes.c_int, pointer, pointer, count, count, count, pointer)
    return library


def _traits(kind: str) -> _Traits:
    return _library().ggml_get_type_traits(TYPES[kind]).contents


def stored_bytes(kind: str, weights: int) -> int:
    return weights // _traits(kind).block_weights * _traits(kind).block_bytes


def to_float(kind: str) -> Callable[[int, int, int], None]:
    """The routine itself: source address, destination address, number of weights."""
    return _traits(kind).to_float


def quantize(kind: str, values: np.ndarray) -> np.ndarray:
    rows = np.ascontiguousarray(values, np.float32).reshape(-1, values.shape[-1])
    stored = np.empty(stored_bytes(kind, rows.size), np.uint8)
    importance = np.ones(rows.shape[1], np.float32)
    _library().ggml_quantize_chunk(
        TYPES[kind], rows.ctypes.data, stored.ctypes.data, 0, *rows.shape, importance.ctypes.data
    )
    return stored


def dequantize(kind: str, stored: np.ndarray) -> np.ndarray:
    values = np.empty(stored.size // _traits(kind).block_bytes * _traits(kind).block_weights, np.float32)
    to_float(kind)(stored.ctypes.data, values.ctypes.data, values.size)
    return values


@cache
def sample(kind: str) -> np.ndarray:
    """2^18 heavy-tailed weights, quantized. Large tensors repeat them, as some quantizers are slow."""
    return quantize(kind, 0.02 * np.random.default_rng(TYPES[kind]).standard_t(5, (64, 4096)))
