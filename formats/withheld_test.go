package formats_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/ggufs/ggufs/internal/modeltest"
)

func comfy(settings string) string {
	return fmt.Sprintf("m.comfy_quant U8 %d %s", len(settings), settings)
}

func TestDoubtfulWeightsAreWithheld(t *testing.T) {
	const ct, fp8Method = `"quant_method":"compressed-tensors"`, `"quant_method":"fp8"`
	var (
		fp8    = []string{"m.weight F8_E4M3 8x32", "m.weight_scale F32"}
		gptq   = []string{"m.qweight I32 4x8", "m.qzeros I32 2x1", "m.scales F16 2x8"}
		awq    = []string{"m.qweight I32 32x1", "m.qzeros I32 1x1", "m.scales F16 1x8"}
		packed = []string{"m.weight_packed I32 8x4", "m.weight_scale F16 8x1", "m.weight_shape I64 2 " + Pack(int64(8), int64(32))}
		mlx    = []string{"m.weight U32 8x8", "m.scales F16 8x1", "m.biases F16 8x1"}
		nvfp4  = []string{"m.weight U8 8x16", "m.weight_scale F8_E4M3 8x2", "m.weight_scale_2 F32"}
	)
	with := func(tensors []string, more ...string) []string { return slices.Concat(tensors, more) }
	for _, c := range []struct {
		reason, settings string
		stored           []string
	}{
		{"scale is missing", fp8Method, fp8[:1]},
		{"scale is missing", "", with(fp8[:1], "scaled_fp8 F8_E4M3 0")},
		{"no known scheme", "", with(fp8[:1], "m.magic_scale F32")},
		{"does not fit", fp8Method, []string{"m.weight F8_E4M3 27136x1", "m.weight_scale_inv F32 216x1"}},
		{"weight_block_size in its config", `"weight_block_size":[NaN,3]`, with(fp8[:1], "m.weight_scale_inv F32 2x2")},
		{"more than one scale", fp8Method, with(fp8, "m.weight_scale_inv F32")},
		{"its scale is I32", fp8Method, with(fp8[:1], "m.weight_scale I32")},
		{"unknown companion", fp8Method, with(fp8, "m.weight_rotation F32 4")},
		{"weight_scale_2 is missing", "", nvfp4[:2]},
		{"scale is missing", "", []string{"m.gate_blocks U8 1x8x1x16"}},
		{"quant_state is missing", `"quant_method":"bitsandbytes"`, []string{"m.weight BF16 64x1"}},
		{"GPU tiling", "", []string{"m.weight I8 8x8", "m.SCB F32 8", "m.weight_format U8  \x01"}},
		{"g_idx is missing", `"quant_method":"gptq","desc_act":true`, gptq},
		{"group that has no scale", `"quant_method":"gptq"`, with(gptq, "m.g_idx I32 32 \x02")},
		{"weight_zero_point is missing", ct + `,"config_groups":{"g":{"weights":{"num_bits":4,"symmetric":false}}}`, packed},
		{"type C64", "", []string{"m.weight C64 2"}},

		{"without a GPTQ config", "", gptq},
		{"MLX: without its config", "", mlx},

		{"compressed-tensors sparse", ct + `,"sparsity_config":{"format":"sparse-24-bitmask"}`, fp8},
		{"compressed-tensors sparse", "", []string{"m.compressed BF16 8x16", "m.bitmask U8 8x4", "m.shape I64 2"}},
		{"marlin-24", ct + `,"format":"marlin-24"`, packed},
		{"transform_config", ct + `,"transform_config":{"config_groups":{"u":{"type":"hadamard"}}}`, packed},
		{"Marlin", `"quant_method":"gptq","checkpoint_format":"marlin"`, gptq},
		{"Marlin", "", []string{"m.B I32 2x16", "m.s F16 1x8"}},
		{"BitBLAS", `"quant_method":"gptq","checkpoint_format":"bitblas"`, gptq},
		{"AWQ gemv", `"quant_method":"awq","version":"GEMV"`, awq},
		{"BitNet", "", []string{"m.weight U8 2x32", "m.weight_scale BF16 1"}},
		{"pre_quant_scale", "", with(nvfp4, "m.pre_quant_scale F16 32")},
		{"stacked NVFP4", "", []string{"m.up_proj U8 2x8x16", "m.up_proj_weight_scale F8_E4M3 2x8x2", "m.up_proj_weight_scale_2 F32"}},
		{`ComfyUI "int8_tensorwise"`, "", []string{"m.weight I8 8x8", "m.weight_scale F32", comfy(`{"format":"int8_tensorwise"}`)}},
		{"convrot", "", with(fp8, comfy(`{"format":"float8_e4m3fn","convrot":true}`))},
		{"quanto", "", []string{"m.weight._data I8 8x8", "m.weight._scale F16 8x1"}},
		{"torchao", "", []string{"m._weight_qdata F8_E4M3 8x8", "m._weight_scale F32 8x1"}},
		{"HQQ", "", []string{"m.W_q U8 4x8", "m.scale F16 8x1", "m.zero F16 8x1"}},
		{"EXL2", "", []string{"m.q_weight I32 4x8", "m.q_scale I32 1x1", "m.q_scale_max F16 1"}},
		{"EXL3", "", []string{"m.trellis I16 1x1x64", "m.suh F16 16", "m.svh F16 16"}},
		{`quant_method "novel"`, `"quant_method":"novel"`, []string{"m.codes U8 8x8"}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			files := Files{"model.safetensors": Safetensors(with(c.stored, "norm.weight BF16 8")...)}
			if c.settings != "" {
				files["config.json"] = `{"quantization_config":{` + c.settings + `}}`
			}
			tree := Open(t, files.Write(t))
			if said := fmt.Sprint(tree.Notices()); !strings.Contains(said, c.reason) {
				t.Errorf("the notices are %s", said)
			}
			codes, _, _ := strings.Cut(c.stored[0], " ")
			for path, want := range map[string]bool{
				"f32/m.weight": false, "f32/" + codes: false, "safetensors": false, "hf": false,
				"f32/norm.weight": true, "raw/" + codes: true,
			} {
				if _, there := tree.Lookup(path); there != want {
					t.Errorf("%s: present is %v", path, there)
				}
			}
		})
	}
}
