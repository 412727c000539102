package hf

import (
	"maps"
	"strings"
)

// An architecture is what llama.cpp's converter does to one family of models.
type architecture struct {
	gguf             string
	modelType, class string
	// layer maps the tensors of every layer to their names below model.layers.N. A name
	// with %d is a stack of experts.
	layer map[string]string
	// biases lists, for each config key that turns some on, the tensors that then have one.
	// Those under "" always do.
	biases map[string][]string

	interleaved  bool // rows of Q and K
	shiftedNorms bool // by one
	configure    func(c *conversion)
}

func (a *architecture) hasExperts() bool { return a.layer["ffn_gate_inp"] != "" }

type names = map[string]string

func merged(parts ...names) names {
	all := names{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

var (
	outerNames = names{"token_embd": "model.embed_tokens", "output_norm": "model.norm", "output": "lm_head"}

	common = names{"attn_norm": "input_layernorm", "attn_output": "self_attn.o_proj", "ffn_norm": "post_attention_layernorm"}
	qkv    = names{"attn_q": "self_attn.q_proj", "attn_k": "self_attn.k_proj", "attn_v": "self_attn.v_proj"}
	qkNorm = names{"attn_q_norm": "self_attn.q_norm", "attn_k_norm": "self_attn.k_norm"}
	dense  = names{"ffn_gate": "mlp.gate_proj", "ffn_up": "mlp.up_proj", "ffn_down": "mlp.down_proj"}
	gemma  = names{"ffn_norm": "pre_feedforward_layernorm", "post_attention_norm": "post_attention_layernorm", "post_ffw_norm": "post_feedforward_layernorm"}

	attentionBiases = map[string][]string{"attention_bias": strings.Fields("attn_q attn_k attn_v attn_output")}
)

// Mistral is stored as llama, and computes the same.
var architectures = []*architecture{
	{
		gguf: "llama", modelType: "llama", class: "LlamaForCausalLM", layer: merged(common, qkv, dense), interleaved: true,
		biases: map[string][]string{"attention_bias": attentionBiases["attention_bias"], "mlp_bias": strings.Fields("ffn_gate ffn_up ffn_down")},
	},
	{
		gguf: "llama", modelType: "mixtral", class: "MixtralForCausalLM", interleaved: true, configure: configureMixtral,
		layer: merged(common, qkv, names{
			"ffn_gate_inp": "block_sparse_moe.gate", "ffn_gate_exps": "block_sparse_moe.experts.%d.w1",
			"ffn_down_exps": "block_sparse_moe.experts.%d.w2", "ffn_up_exps": "block_sparse_moe.experts.%d.w3",
		}),
	},
	{
		gguf: "qwen2", modelType: "qwen2", class: "Qwen2ForCausalLM", layer: merged(common, qkv, dense),
		biases: map[string][]string{"": strings.Fields("attn_q attn_k attn_v")},
	},
	{gguf: "qwen3", modelType: "qwen3", class: "Qwen3ForCausalLM", layer: merged(common, qkv, qkNorm, dense), biases: attentionBiases},
	{
		gguf: "qwen3moe", modelType: "qwen3_moe", class: "Qwen3MoeForCausalLM", biases: attentionBiases, configure: configureQwen3MoE,
		layer: merged(common, qkv, qkNorm, names{
			"ffn_gate_inp": "mlp.gate", "ffn_gate_exps": "mlp.experts.%d.gate_proj",
			"ffn_up_exps": "mlp.experts.%d.up_proj", "ffn_down_exps": "mlp.experts.%d.down_proj",
		}),
	},
	{
		gguf: "gemma2", modelType: "gemma2", class: "Gemma2ForCausalLM", layer: merged(common, qkv, dense, gemma),
		biases: attentionBiases, shiftedNorms: true, configure: configureGemma2,
	},
	{
		gguf: "gemma3", modelType: "gemma3_text", class: "Gemma3ForCausalLM", layer: merged(common, qkv, qkNorm, dense, gemma),
		biases: attentionBiases, shiftedNorms: true, configure: configureGemma3,
	},
	{
		gguf: "phi3", modelType: "phi3", class: "Phi3ForCausalLM", configure: configurePhi3,
		layer: merged(common, names{"attn_qkv": "self_attn.qkv_proj", "ffn_up": "mlp.gate_up_proj", "ffn_down": "mlp.down_proj"}),
	},
}
