"""Writes tiny.gguf, a one-layer Llama with random weights. Run it as `python -m examples.make_tiny`."""

from pathlib import Path
from typing import Any

import numpy as np

from testkit import ggml, models

WORDS = "hello world the a of and to in is it that model weight tensor token file read mount"
WIDTH = 256
TYPES = {"token_embd": "Q8_0", "attn_v": "Q6_K", "ffn_down": "Q6_K", "attn_k": "IQ4_XS", "output": "Q5_0"}


def vocabulary() -> dict[str, Any]:
    # Every prefix of a word is a token too, so that merges can reach the word.
    pieces = sorted({f"▁{word}"[:end] for word in WORDS.split() for end in range(1, len(word) + 2)})
    pieces += sorted(set(WORDS) - {" "})
    keys = models.vocabulary([f"<0x{byte:02X}>" for byte in range(256)] + pieces)
    keys["tokenizer.ggml.token_type"][3 : 3 + 256] = [6] * 256
    return keys


def main() -> None:
    random = np.random.default_rng(0)

    def weights(name: str, *shape: int) -> models.Stored:
        kind = TYPES.get(name, "Q4_K")
        return models.Stored(kind, shape, ggml.quantize(kind, 0.02 * random.standard_t(5, shape)))

    path = Path(__file__).with_name("tiny.gguf")
    models.llama(path, weights, vocabulary(), layers=1, width=WIDTH, hidden=WIDTH, heads=4)


if __name__ == "__main__":
    main()
