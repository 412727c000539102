"""transformers on hf/."""

import json
import os
import subprocess

import numpy as np
import pytest
from support import TINY, ggufs, peer, program, public, refusal

from testkit import models

SETTINGS = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": 50}
SETTINGS |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 64}


def load(folder, **options):
    loader = peer("transformers").AutoModelForCausalLM
    model, report = loader.from_pretrained(folder, output_loading_info=True, local_files_only=True, **options)
    assert not report["missing_keys"] and not report["unexpected_keys"]
    return model


def logits(model):
    return model(peer("torch").arange(20)[None]).logits.detach().float()


@pytest.fixture
def original():
    transformers = peer("transformers")
    peer("torch").manual_seed(1)
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**SETTINGS, initializer_range=0.2))


def as_gguf(model, path):
    """ggml pairs neighbouring rows for rope, where transformers pairs halves."""
    gguf, tensors = peer("gguf"), {}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2)
    for name, weight in model.state_dict().items():
        values = weight.numpy()
        if "q_proj" in name or "k_proj" in name:
            values = np.stack(np.split(values.reshape(-1, 16, 64), 2, axis=1), axis=2).reshape(values.shape)
        tensors[names.get_name(name, (".weight",))] = models.Stored("F32", values.shape, values)
    keys = {
        "block_count": 2, "embedding_length": 64, "feed_forward_length": 96, "context_length": 64,
        "attention.head_count": 4, "attention.head_count_kv": 2, "attention.layer_norm_rms_epsilon": 1e-6,
    }  # fmt: skip
    return models.write_gguf(path, tensors, {f"llama.{key}": value for key, value in keys.items()})


def test_a_gguf_computes_what_its_original_does(mount, original, tmp_path):
    source = as_gguf(original, tmp_path / "m.gguf")
    assert peer("torch").allclose(logits(load(mount(source) / "hf/f32")), logits(original), atol=1e-5)
    original.save_pretrained(tmp_path / "original")
    found = json.loads(ggufs("diff", "--json", tmp_path / "original", source).stdout)
    assert {t["name"]: t["rmse"] for t in found["tensors"]} == dict.fromkeys(original.state_dict(), 0)


def test_hf_from_gives_the_originals_side_files(mount, original, tmp_path):
    source, release = as_gguf(original, tmp_path / "m.gguf"), tmp_path / "original"
    original.config.note = "kept"
    original.save_pretrained(release)
    (release / "tokenizer_config.json").write_text('{"chat_template": "x"}')
    (release / "notes.txt").write_text("private")
    folder = mount(source, "--hf-from", release) / "hf/f32"
    assert load(folder).config.note == "kept"
    assert set(os.listdir(folder)) == set(os.listdir(release)) - {"notes.txt"}
    assert "hidden_size" in refusal("ls", TINY, "hf", "--hf-from", release)


def test_what_the_rules_do_not_cover_gets_no_folder(tmp_path):
    peer("gguf")
    source = models.write_gguf(tmp_path / "m.gguf", {"w": models.Stored("F32", (4,))}, arch="mamba")
    assert 'no rules for architecture "mamba"' in refusal("ls", source, "hf")


def test_fp8_from_compressed_tensors_loads_in_bf16(mount, original, tmp_path):
    torch, tools = peer("torch"), peer("compressed_tensors")
    scheme = tools.quantization.preset_name_to_scheme("FP8", ["Linear"])
    config = tools.quantization.QuantizationConfig(config_groups={"group_0": scheme}, ignore=["lm_head"])
    tools.quantization.apply_quantization_config(original, config)
    want = {}
    for name, module in original.named_modules():
        if hasattr(module, "weight_scale"):
            module.weight_scale.data.fill_(module.weight.abs().max().item() / 448)
            arguments = (module.weight, module.weight_scale, module.weight_zero_point, scheme.weights)
            want[f"{name}.weight"] = tools.quantization.fake_quantize(*arguments).bfloat16()
    compressor = tools.ModelCompressor.from_pretrained_model(original, quantization_format="float-quantized")
    compressor.compress_model(original)
    original.save_pretrained(tmp_path / "fp8")
    compressor.update_config(tmp_path / "fp8")

    point = mount(tmp_path / "fp8")
    assert "F8_E4M3" in (point / "tensors.tsv").read_text() and list(point.glob("raw/*input_scale"))
    loaded = load(point / "hf/bf16", dtype="auto")
    assert loaded.dtype == torch.bfloat16 and not hasattr(loaded.config, "quantization_config")
    assert len(want) == 14 and all(torch.equal(loaded.state_dict()[name], want[name]) for name in want)


def test_a_large_model_gets_shards_and_an_index(mount, tmp_path):
    safetensors, names = peer("safetensors"), [f"w{n}" for n in range(3)]
    source = models.write_checkpoint(
        tmp_path / "m", dict.fromkeys(names, models.Stored("F16", (1 << 15, 1 << 15))), {}
    )
    folder = mount(source) / "hf/bf16"
    homes = json.loads((folder / "model.safetensors.index.json").read_text())["weight_map"]
    assert sorted(homes) == names and len(set(homes.values())) == 2
    for name, shard in homes.items():
        with safetensors.safe_open(folder / shard, "pt") as file:
            assert not file.get_slice(name)[-1:].any()


def test_the_examples_tokenizer_finds_its_words(mount):
    point = mount(TINY)
    lines = (point / "vocab.txt").read_text().split("\n")
    tokenizer = peer("transformers").AutoTokenizer.from_pretrained(point / "hf/bf16")
    assert [lines[n] for n in tokenizer("hello world").input_ids] == ["<s>", " hello", " world"]


@pytest.mark.parametrize("kind", ["F32", "Q8_0"])
def test_a_trained_model_tells_its_story(mount, tmp_path, kind):
    source = public("models/stories260K.gguf")
    if kind == "Q8_0":
        # Rows of 172 are no whole number of blocks.
        quantize = [program("llama-quantize"), "--tensor-type", "ffn_down=f16"]
        subprocess.run([*quantize, source, tmp_path / "q.gguf", kind], check=True, capture_output=True)
        source = tmp_path / "q.gguf"
    point = mount(source)
    assert f"\t{kind}\t" in (point / "tensors.tsv").read_text()
    folder = point / "hf/f32"
    tokenizer = peer("transformers").AutoTokenizer.from_pretrained(folder)
    ids = load(folder).generate(**tokenizer("Once upon a time", return_tensors="pt"), max_new_tokens=12)
    assert tokenizer.decode(ids[0], skip_special_tokens=True).startswith(
        "Once upon a time, there was a little girl"
    )


@pytest.mark.parametrize("name", ["llama-spm", "phi-3", "gpt-2", "mpt"])
def test_rebuilt_tokenizers_give_llama_cpps_ids(tmp_path, name):
    source = public(f"vocab/ggml-vocab-{name}.gguf")
    fields = peer("gguf").GGUFReader(source).fields
    keys = {key: field.contents() for key, field in fields.items() if key.startswith("tokenizer.")}
    model = models.llama(
        tmp_path / "m.gguf",
        lambda _, *shape: models.Stored("F32", shape),
        keys,
        layers=1,
        width=8,
        hidden=8,
        heads=4,
    )
    ggufs("cp", model, "hf/f16", tmp_path / "hf")
    tokenizer = peer("transformers").AutoTokenizer.from_pretrained(tmp_path / "hf")
    texts = source.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    want = [
        [int(n) for n in line.split()] for line in source.with_suffix(".gguf.out").read_text().splitlines()
    ]
    assert [tokenizer(text, add_special_tokens=False).input_ids for text in texts] == want
