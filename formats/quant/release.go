// Package quant is what the schemes of safetensors checkpoints share: the publisher's
// settings, the pairing of a weight with its companions, and the fitting of scales.
package quant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

// Format is the container that these schemes register under.
const Format = "safetensors"

// A Release is a checkpoint with what its publisher says of its quantization.
type Release struct {
	*formats.Checkpoint
	// Settings is merged from every file that may hold them. It is empty when none does.
	Settings Settings
	// Method is quant_method, in lower case.
	Method string
	// Groups has the weight settings of each of compressed-tensors' config groups.
	Groups []Settings

	blocks    []formats.Shape
	blocksErr error
	comfy     map[string]Settings
}

// Load gathers a checkpoint's settings.
func Load(ctx context.Context, c *formats.Checkpoint) (*Release, error) {
	document := func(key string) Settings {
		text, _ := formats.Value[jsontext.Value](&c.Metadata, key)
		return Settings(jsonfile.Parse(text))
	}
	config := document("config")
	places := []Settings{config.Object("quantization"), config.Object("quantization_config"), config.Object("compression_config")}
	for _, key := range slices.Sorted(maps.Keys(config)) { // text_config and its like
		if strings.HasSuffix(key, "_config") {
			places = append(places, config.Object(key).Object("quantization_config"))
		}
	}
	places = append(places,
		document("hf_quant_config").Object("quantization"), document("params").Object("quantization"),
		document("quantize_config"), document("quant_config"))

	r := &Release{Checkpoint: c, Settings: Settings{}}
	for _, place := range slices.Backward(places) {
		for key, value := range place {
			if value.Kind() != 'n' {
				r.Settings[key] = value
			}
		}
	}
	r.Method = r.Settings.Word("quant_method")
	for _, group := range jsonfile.Get[map[string]Settings](jsonfile.Object(r.Settings), "config_groups") {
		if weights := group.Object("weights"); weights != nil {
			r.Groups = append(r.Groups, weights)
		}
	}
	r.blocks, r.blocksErr = configuredBlocks(append([]Settings{r.Settings}, r.Groups...))
	return r, r.loadComfy(ctx)
}

// EveryGroup reports whether there are config groups, and key is that word in all.
func (r *Release) EveryGroup(key, word string) bool {
	return len(r.Groups) > 0 && !slices.ContainsFunc(r.Groups, func(g Settings) bool { return !g.Is(key, word) })
}

// ComfyMarker ends the name of a tensor that holds ComfyUI's settings for a module.
const ComfyMarker = ".comfy_quant"

func (r *Release) loadComfy(ctx context.Context) error {
	r.comfy = map[string]Settings{}
	header, _ := formats.Value[jsonfile.Object](&r.Metadata, "metadata")
	if text := jsonfile.Get[string](header, "_quantization_metadata"); text != "" {
		var document struct {
			Layers map[string]jsontext.Value `json:"layers"`
		}
		if err := jsonfile.Decode([]byte(text), &document); err != nil {
			return fmt.Errorf("_quantization_metadata: %w; %s", err, formats.Redownload)
		}
		for module, layer := range document.Layers {
			if r.comfy[module] = Settings(jsonfile.Parse(layer)); r.comfy[module] == nil {
				r.comfy[module] = Settings{"format": layer}
			}
		}
	}
	var markers []*formats.Stored
	for _, s := range r.Stored {
		if strings.HasSuffix(s.Name, ComfyMarker) {
			markers = append(markers, s)
		}
	}
	layers := make([]Settings, len(markers))
	err := formats.Parallel(len(markers), formats.ParallelReads, func(i int) error {
		layers[i] = Settings{} // An unreadable marker names no format, so its layer is withheld.
		if err := ReadJSON(ctx, markers[i], &layers[i]); !errors.As(err, new(unfit)) {
			return err
		}
		return nil
	})
	for i, s := range markers {
		if r.comfy[strings.TrimSuffix(s.Name, ComfyMarker)] = layers[i]; layers[i] == nil {
			r.comfy[strings.TrimSuffix(s.Name, ComfyMarker)] = Settings{}
		}
	}
	return err
}

// Comfy returns ComfyUI's settings for a module, or nil if it does not mark it.
func (r *Release) Comfy(module string) Settings {
	if layer, ok := r.comfy[module]; ok {
		return layer
	}
	// The header's list may leave out the prefix that the tensors have.
	return r.comfy[strings.TrimPrefix(module, "model.diffusion_model.")]
}

// ReadJSON decodes a small tensor that holds JSON.
func ReadJSON(ctx context.Context, s *formats.Stored, into any) error {
	const largest = 1 << 16
	text, err := blob.Head(ctx, s.Data, largest)
	if err == nil && jsonfile.Decode(text, into) != nil {
		return Unfit("its stored settings are not valid JSON")
	}
	return err
}

var activationScales = strings.Fields(`input_scale input_zero_point input_global_scale input_scale_ub output_scale
	output_zero_point activation_scale qscale_act scale_input q_scale k_scale v_scale kv_scale k_zero_point v_zero_point`)

// IsActivationScale reports whether a tensor of a quantized model scales activations, not weights.
func IsActivationScale(name string) bool {
	leaf := name[strings.LastIndexByte(name, '.')+1:]
	return slices.Contains(activationScales, leaf) || strings.HasSuffix(leaf, "_activation_scale") || strings.HasSuffix(leaf, "_input_scale")
}

// MLX returns MLX's settings for a module: its own entry, or the defaults.
func (r *Release) MLX(module string) Settings {
	if own := r.Settings.Object(module); own != nil {
		return own
	}
	return r.Settings
}
