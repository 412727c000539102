package plain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/quant"
)

// comfyScaledMarker holds no data. It says that the FP8 weights of its module have scales.
const comfyScaledMarker = "scaled_fp8"

var (
	// unreadLeaves are tensor names that give away a scheme which ggufs does not read.
	unreadLeaves = map[string]string{
		"weight._data": "quanto", "weight._data._data": "quanto", "W_q": "HQQ", "q_weight": "EXL2", "trellis": "EXL3",
		"_weight_qdata": "torchao", "weight_qdata": "torchao", "weight:qdata": "torchao", "codebooks": "AQLM",
		"bitmask": "compressed-tensors sparse", "weight.bitmask": "compressed-tensors sparse", "scale_packed": "marlin-24",
		"pre_quant_scale": "ModelOpt pre_quant_scale",
	}
	unreadMethods = map[string]string{"quanto": "quanto", "torchao": "torchao", "hqq": "HQQ", "exl2": "EXL2", "exl3": "EXL3", "bitnet": "BitNet"}
	readMethods   = strings.Fields("fp8 mxfp8 fbgemm_fp8 compressed-tensors modelopt bitsandbytes mxfp4 gptq awq")
	readComfy     = strings.Fields("float8_e4m3fn float8_e5m2 mxfp8 nvfp4")
	codeIntegers  = strings.Fields("I8 U8 I16 U16 I32 U32")
)

func notRead(scheme string) string { return fmt.Sprintf("ggufs does not read %s weights", scheme) }

// signs is the evidence that stored values are not the weights.
type signs struct {
	*quant.Release
	// unreadRelease is why no quantized weight of the checkpoint can be read, if so.
	unreadRelease string
	// modules has the reason for each module whose weight is withheld with all its companions.
	modules map[string]string

	markedModules []string        // by comfyScaledMarker
	scaledKinds   map[string]bool // names, less their digits, of weights that a scheme has claimed
	strayScales   map[string]bool // unclaimed names with "scale" in them, cut at each underscore
}

func newSigns(r *quant.Release) *signs {
	s := &signs{Release: r, unreadRelease: unreadRelease(r), modules: map[string]string{}, strayScales: map[string]bool{}}
	for stored := range r.Unclaimed() {
		module, leaf := split(stored.Name)
		if leaf == comfyScaledMarker {
			s.markedModules = append(s.markedModules, module)
		} else if isCompanion(leaf) {
			s.strayScales[module+".weight"] = true
			for i := len(stored.Name) - len(leaf); i < min(len(stored.Name), len(module)+256); i++ {
				if stored.Name[i] == '_' {
					s.strayScales[stored.Name[:i]] = true
				}
			}
		}
	}
	for _, stored := range r.Stored {
		module, leaf := split(stored.Name)
		if scheme := s.unreadScheme(stored, module, leaf); scheme != "" {
			s.modules[module] = notRead(scheme)
		} else if s.modules[module] == "" && !stored.Claimed() {
			if reason := s.unclaimedPart(stored, module, leaf); reason != "" {
				s.modules[module] = cmp.Or(s.unreadRelease, reason)
			}
		}
	}
	return s
}

func isCompanion(leaf string) bool {
	return slices.ContainsFunc([]string{"scale", "zero", "absmax"}, func(word string) bool { return strings.Contains(leaf, word) })
}

func unreadRelease(r *quant.Release) string {
	format := r.Settings.Word("checkpoint_format", "format")
	sparsity := r.Settings.Object("sparsity_config").Word("format")
	switch version := r.Settings.Word("version"); {
	case unreadMethods[r.Method] != "":
		return notRead(unreadMethods[r.Method])
	case sparsity != "" && sparsity != "dense" || strings.Contains(format, "sparse"):
		return notRead("compressed-tensors sparse")
	case len(r.Settings.Object("transform_config")) > 0:
		return notRead("compressed-tensors transform_config")
	case format == "marlin-24":
		return notRead("compressed-tensors marlin-24")
	case format == "marlin" || r.Settings.Is("is_marlin_format", "true"):
		return notRead("GPTQ Marlin")
	case format == "bitblas":
		return notRead("GPTQ BitBLAS")
	case (r.Method == "awq" || r.Metadata.Has("quant_config")) && version != "" && version != "gemm":
		return notRead(fmt.Sprintf("AWQ %.20s", version))
	}
	return ""
}

// unreadScheme names the scheme that one tensor shows its module to be in.
func (s *signs) unreadScheme(stored *formats.Stored, module, leaf string) string {
	if layer := s.Comfy(module); layer != nil {
		if rotated := layer["convrot"]; rotated != nil && string(rotated) != "false" {
			return "ComfyUI convrot"
		}
		if format := layer.Word("format"); !slices.Contains(readComfy, format) {
			return fmt.Sprintf("ComfyUI %.40q", format)
		}
	}
	switch {
	case leaf == "codebooks" && s.Find(module, ".codes") == nil:
		return ""
	case leaf == "B" && stored.Type == "I32" && s.Find(module, ".s") != nil:
		return "GPTQ Marlin"
	case strings.HasSuffix(leaf, "_weight_scale_2"):
		return "ModelOpt's stacked NVFP4"
	case leaf == "weight" && stored.Type == "U8" && !stored.Claimed():
		if scale := s.Find(module, ".weight_scale"); scale != nil && scale.Shape.Elements() == 1 {
			return "BitNet"
		}
	}
	return unreadLeaves[leaf]
}

// unclaimedPart says why a tensor that no scheme took spoils the weight of its module.
func (s *signs) unclaimedPart(stored *formats.Stored, module, leaf string) string {
	switch {
	case leaf == "qweight":
		return "its qweight has no scales that fit GPTQ or AWQ gemm"
	case leaf == "weight_packed":
		return "its compressed-tensors weight_packed has no scale that fits"
	case leaf == "weight":
		return s.lone(stored)
	case strings.HasPrefix(leaf, "weight_") || strings.HasPrefix(leaf, "weight."):
		for _, codes := range []string{".weight", ".weight_packed", ".qweight"} {
			if s.Find(module, codes).Claimed() {
				return fmt.Sprintf("it has an unknown companion, %.80s", leaf)
			}
		}
	}
	return ""
}

// lone says why an unclaimed tensor that could be codes is taken to have lost its scale.
// Many diffusion models are a plain cast to FP8, and then the codes are the values.
func (s *signs) lone(stored *formats.Stored) string {
	module, leaf := split(stored.Name)
	narrow := strings.HasPrefix(stored.Type, "F8_E4") || strings.HasPrefix(stored.Type, "F8_E5") || stored.Type == "F4"
	if integer := slices.Contains(codeIntegers, stored.Type); !narrow && !integer || leaf == "bias" || quant.IsActivationScale(stored.Name) {
		return ""
	}
	if s.strayScales[stored.Name] {
		return cmp.Or(s.unreadRelease, "it is "+stored.Type+", and the scale beside it is of no known scheme")
	}
	unknownMethod := s.Method != "" && !slices.Contains(readMethods, s.Method)
	// Integers also serve as indexes and masks, in quantized models too.
	if weightLike := leaf == "weight" || strings.HasSuffix(leaf, "_proj"); !narrow && (len(stored.Shape) < 2 || !weightLike && !unknownMethod) {
		return ""
	}
	marked := slices.ContainsFunc(s.markedModules, func(prefix string) bool { return len(stored.Shape) > 1 && strings.HasPrefix(module, prefix) })
	switch {
	case s.unreadRelease != "":
		return s.unreadRelease
	case unknownMethod:
		return notRead(fmt.Sprintf("quant_method %.40q", s.Method))
	case len(s.Settings) > 0 || marked || s.Comfy(module) != nil || s.hasScaledTwin(stored):
		return "it is " + stored.Type + " in a scaled checkpoint, and its scale is missing"
	}
	return ""
}

// hasScaledTwin reports whether the same weight of another layer has a scale.
func (s *signs) hasScaledTwin(stored *formats.Stored) bool {
	kind := func(t *formats.Stored) string {
		return t.Type + " " + strings.Join(strings.FieldsFunc(t.Name, unicode.IsDigit), "#")
	}
	if s.scaledKinds == nil {
		s.scaledKinds = map[string]bool{}
		for _, other := range s.Stored {
			if other.Claimed() {
				s.scaledKinds[kind(other)] = true
			}
		}
	}
	return s.scaledKinds[kind(stored)]
}
