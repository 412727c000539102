package hf

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ggufs/ggufs/formats"
)

// A float keeps its point in JSON, because transformers checks types.
type float float32

func (f float) MarshalJSON() ([]byte, error) {
	text := strconv.FormatFloat(float64(f), 'g', -1, 32)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return []byte(text), nil
}

func (c *conversion) key(name string) any { return c.model.Metadata.Get(c.gguf + "." + name) }

// count reads a positive integer key of the architecture. With no fallback, it must be there.
func (c *conversion) count(name string, fallback ...int64) int64 {
	value := c.key(name)
	if value == nil && len(fallback) > 0 {
		return fallback[0]
	}
	n, _ := value.(int64)
	if n <= 0 {
		c.fail("%s.%s is missing, or is not one positive integer", c.gguf, name)
	}
	return max(n, 1)
}

// number is count for a float.
func (c *conversion) number(name string, fallback ...float) float {
	var f float
	switch value := c.key(name).(type) {
	case float32:
		f = float(value)
	case float64:
		f = float(value)
	case int64:
		f = float(value)
	default:
		if value == nil && len(fallback) > 0 {
			return fallback[0]
		}
		f = float(math.NaN())
	}
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		c.fail("%s.%s is missing, or is not one finite number", c.gguf, name)
		return 0
	}
	return f
}

// orNull is for the keys where zero means none.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func (c *conversion) window() int64 {
	n, _ := c.key("attention.sliding_window").(int64)
	return max(n, 0)
}

// readConfig writes every value out: the defaults of transformers describe one particular model.
func (c *conversion) readConfig() {
	width := c.count("embedding_length")
	c.layers, c.heads = c.count("block_count"), c.count("attention.head_count")
	c.kvHeads, c.headSize = c.count("attention.head_count_kv", c.heads), c.count("attention.key_length", width/c.heads)
	if c.layers > int64(len(c.model.Tensors)) {
		c.fail("%s.block_count is %d, but the file has only %d tensors", c.gguf, c.layers, len(c.model.Tensors))
		return
	}
	if c.count("attention.value_length", c.headSize) != c.headSize || c.key("attention.causal") == false {
		c.fail("its attention is not that of %s", c.class)
	}
	c.config = object{
		"model_type": c.modelType, "architectures": []string{c.class},
		"hidden_size": width, "num_hidden_layers": c.layers, "intermediate_size": c.count("feed_forward_length"),
		"num_attention_heads": c.heads, "num_key_value_heads": c.kvHeads, "head_dim": c.headSize,
		"max_position_embeddings": c.count("context_length"), "rms_norm_eps": c.number("attention.layer_norm_rms_epsilon"),
		"rope_theta": c.number("rope.freq_base", 10000), "rope_scaling": nil,
		"tie_word_embeddings": c.model.Tensor("output.weight") == nil,
	}
	if embedding := c.model.Tensor("token_embd.weight"); embedding != nil {
		c.config["vocab_size"] = embedding.Shape.Rows()
	}
	for name, key := range map[string]string{"bos": "bos", "eos": "eos", "pad": "padding"} {
		c.config[name+"_token_id"] = nil
		if id, ok := c.tokenID(key); ok {
			c.config[name+"_token_id"] = id
		}
	}
	if c.configure != nil {
		c.configure(c)
	}
}

// tokenID drops an id that is out of range: 4294967295 occurs, and stops transformers.
func (c *conversion) tokenID(kind string) (int64, bool) {
	id, ok := formats.Value[int64](&c.model.Metadata, "tokenizer.ggml."+kind+"_token_id")
	size, _ := c.config["vocab_size"].(int64)
	return id, ok && id >= 0 && id < size
}

func configureMixtral(c *conversion) {
	maps.Copy(c.config, object{"num_local_experts": c.experts, "num_experts_per_tok": c.count("expert_used_count"), "sliding_window": nil})
}

func configureQwen3MoE(c *conversion) {
	maps.Copy(c.config, object{
		"num_experts": c.experts, "num_experts_per_tok": c.count("expert_used_count"),
		"moe_intermediate_size": c.count("expert_feed_forward_length"), "norm_topk_prob": true,
	})
}

// configureGemma knows the 27B models by their number of layers, as llama.cpp does.
func configureGemma(c *conversion, layersOf27B int64) {
	scalar := c.headSize
	if c.layers == layersOf27B {
		scalar = c.count("embedding_length") / c.heads
	}
	maps.Copy(c.config, object{
		"query_pre_attn_scalar": scalar, "sliding_window": c.window(),
		"attn_logit_softcapping":  orNull(c.number("attn_logit_softcapping", 0)),
		"final_logit_softcapping": orNull(c.number("final_logit_softcapping", 0)),
	})
}

func configureGemma2(c *conversion) {
	configureGemma(c, 46)
	c.config["sliding_window"] = c.count("attention.sliding_window", 4096)
}

func configureGemma3(c *conversion) {
	configureGemma(c, 62)
	c.config["rope_local_base_freq"] = c.number("rope.freq_base_swa", 10000)
	c.config["sliding_window_pattern"] = c.count("attention.sliding_window_pattern", 6)
	if c.window() == 0 {
		c.config["sliding_window"] = c.config["max_position_embeddings"]
		c.config["layer_types"] = slices.Repeat([]string{"full_attention"}, int(c.layers))
	}
}

func configurePhi3(c *conversion) {
	delete(c.config, "head_dim")
	maps.Copy(c.config, object{
		"original_max_position_embeddings": c.count("rope.scaling.original_context_length", c.count("context_length")),
		"partial_rotary_factor":            float64(c.count("rope.dimension_count", c.headSize)) / float64(max(c.headSize, 1)),
		"sliding_window":                   orNull(c.window()),
	})
}
