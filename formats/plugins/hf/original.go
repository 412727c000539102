package hf

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
	"github.com/ggufs/ggufs/internal/vocab"
)

const (
	configFile   = "config.json"
	diffusersKey = "_class_name"
)

// An object is JSON that we write.
type object = map[string]any

var (
	torchTypes = map[string]string{"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
	dtypeKeys  = []string{"dtype", "torch_dtype"}

	// Only these are passed through: a model's folder may hold anything else too.
	sideFiles = append(vocab.FileNames(), strings.Fields(`generation_config.json special_tokens_map.json vocab.txt
		spiece.model sentencepiece.bpe.model chat_template.jinja chat_template.json
		preprocessor_config.json processor_config.json video_preprocessor_config.json`)...)
	// These may name the model's own Python code.
	autoMapFiles   = []string{"tokenizer_config.json", "preprocessor_config.json", "processor_config.json"}
	autoMapModule  = regexp.MustCompile(`"(\w+)\.\w+"`)
	relativeImport = regexp.MustCompile(`(?m)^\s*from\s+\.(\w+)\s+import`)
)

// readRelease returns a folder's config, and the files that go with it.
func readRelease(ctx context.Context, folder blob.Folder) (config jsonfile.Object, side map[string]content, err error) {
	files, err := formats.OpenExisting(ctx, folder, append([]string{configFile}, sideFiles...)...)
	if err != nil {
		return nil, nil, err
	}
	if err := jsonfile.Load(ctx, files[configFile], &config); err != nil {
		return nil, nil, &formats.FileError{Name: configFile, Err: err}
	}
	delete(files, configFile)
	autoMaps := slices.Clone(config["auto_map"])
	for _, name := range autoMapFiles {
		var document jsonfile.Object
		if files[name] != nil && jsonfile.Load(ctx, files[name], &document) == nil {
			autoMaps = append(autoMaps, document["auto_map"]...)
		}
	}
	if err := addModules(ctx, folder, files, autoMapModule.FindAllSubmatch(autoMaps, -1)); err != nil {
		return nil, nil, err
	}
	side = map[string]content{}
	for name, file := range files {
		side[name] = func(ctx context.Context) (blob.Blob, error) {
			if !strings.HasSuffix(name, ".json") {
				return file, nil
			}
			return jsonfile.WithoutBOM(ctx, file) // Python's parser refuses one.
		}
	}
	return config, side, nil
}

// addModules adds the matched Python modules that the folder has, and those that they import from it.
func addModules(ctx context.Context, folder blob.Folder, files map[string]blob.Blob, matches [][][]byte) error {
	const mostFiles, largestModule = 128, 16 << 20
	for tried := map[string]bool{}; len(matches) > 0 && len(tried) < mostFiles; matches = matches[1:] {
		name := string(matches[0][1]) + ".py"
		if tried[name] {
			continue
		}
		tried[name] = true
		found, err := formats.OpenExisting(ctx, folder, name)
		if err == nil && found[name] != nil {
			var code []byte
			code, err = blob.Head(ctx, found[name], largestModule)
			files[name], matches = found[name], append(matches, relativeImport.FindAllSubmatch(code, -1)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unquantized is config without its quantization, for weights of the given torch dtype.
func unquantized(config jsonfile.Object, dtype string) jsonfile.Object {
	config = withoutQuantization(config, encode(dtype), 0)
	if config[diffusersKey] == nil {
		for _, key := range dtypeKeys {
			config[key] = encode(dtype)
		}
	}
	return config
}

func withoutQuantization(config jsonfile.Object, dtype jsontext.Value, depth int) jsonfile.Object {
	const deepest = 3 // as in thinker_config.text_config
	out := jsonfile.Object{}
	for key, value := range config {
		switch {
		case slices.Contains([]string{"quantization_config", "quantization", "compression_config", "expert_dtype"}, key):
		case slices.Contains(dtypeKeys, key) && value.Kind() == '"':
			out[key] = dtype
		case strings.HasSuffix(key, "_config") && value.Kind() == '{' && depth < deepest:
			out[key] = encode(withoutQuantization(jsonfile.Parse(value), dtype, depth+1))
		default:
			out[key] = value
		}
	}
	return out
}

// encode is for values of our own making, which always marshal.
func encode(value any) jsontext.Value {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		panic(err)
	}
	return text
}

// adopt fits the original release's config to the converted weights, or says why it is another model's.
func (c *conversion) adopt(original jsonfile.Object) (jsonfile.Object, error) {
	config := maps.Clone(original)
	if text := jsonfile.Get[jsonfile.Object](original, "text_config"); text != nil { // A GGUF holds the language model alone.
		config = text
		config["architectures"] = encode([]string{c.class})
		for _, key := range []string{"bos_token_id", "eos_token_id", "pad_token_id"} {
			if config[key] == nil && original[key] != nil {
				config[key] = original[key]
			}
		}
	}
	if kind := jsonfile.Get[string](config, "model_type"); kind != c.modelType && (kind != "mistral" || c.modelType != "llama") {
		return nil, fmt.Errorf("--hf-from is a %.40q model, but the GGUF is %s", kind, c.modelType)
	}
	for _, key := range []string{"hidden_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads", "head_dim"} {
		if theirs, ours := jsonfile.Get[int64](config, key), c.config[key]; theirs != 0 && ours != nil && ours != theirs {
			return nil, fmt.Errorf("--hf-from has %s %d, but the GGUF has %d; name the release that it was made from", key, theirs, ours)
		}
	}
	// The converter may have changed these.
	for _, key := range []string{"vocab_size", "tie_word_embeddings"} {
		config[key] = encode(c.config[key])
	}
	return config, nil
}
