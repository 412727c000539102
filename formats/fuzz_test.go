package formats_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/fs"
	. "github.com/ggufs/ggufs/internal/modeltest"
)

// seed returns a file of a reference case, or nothing if it is absent.
func seed(c Case, name string) string {
	dir := c.Source
	if info, _ := os.Stat(dir); !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return string(content)
}

// Larger seeds are mostly weights, which slow the search.
const largestSeed = 30 << 10

// openAndRead requires that a model is refused, or else that its weights can be read without fault.
func openAndRead(t *testing.T, files Files) {
	model, err := formats.Open(t.Context(), files.Write(t), formats.Options{})
	if err != nil {
		return
	}
	defer model.Close()
	tree, err := fs.New(t.Context(), model)
	Must(t, err)
	var visit func(n fs.Node)
	visit = func(n fs.Node) {
		for child := range n.Children() {
			if name := child.Name(); name == "" || name == "." || name == ".." || len(name) > 255 || strings.ContainsAny(name, "/\x00\n") {
				t.Fatalf("%q is no file name", name)
			} else if name != "f16" && name != "f32" {
				visit(child)
			}
		}
		// A table or a side file may fail to build, as it is parsed at its first use.
		if content, err := n.Open(t.Context()); err == nil {
			end, err := blob.Head(t.Context(), content, 4096)
			Must(t, err)
			Must(t, content.ReadAt(t.Context(), end, content.Size()-int64(len(end))))
		}
	}
	root, _ := tree.Lookup(".")
	visit(root)
}

func FuzzGGUF(f *testing.F) {
	for _, c := range Cases(f, "gguf/*") {
		if content := seed(c, "model.gguf"); len(content) < largestSeed {
			f.Add(content)
		}
	}
	f.Add(oneLayerLlama())
	f.Fuzz(func(t *testing.T, content string) { openAndRead(t, Files{"model.gguf": content}) })
}

// oneLayerLlama leads the search into hf/.
func oneLayerLlama() string {
	settings := []string{
		Pack("general.architecture", uint32(8), "llama"), Pack("tokenizer.ggml.model", uint32(8), "llama"),
		Pack("tokenizer.ggml.tokens", uint32(9), uint32(8), uint64(3), "a", "b", "ab"), key("tokenizer.ggml.bos_token_id", 0),
		key("llama.embedding_length", 2), key("llama.rope.freq_base", 500),
	}
	for name := range strings.FieldsSeq("block_count feed_forward_length context_length attention.head_count attention.layer_norm_rms_epsilon") {
		settings = append(settings, key("llama."+name, 1))
	}
	entries := []string{Entry("token_embd.weight", typeF32, 0, 2, 2), Entry("output_norm.weight", typeF32, 0, 2, 2), Entry("rope_freqs.weight", typeF32, 32, 1)}
	for name := range strings.FieldsSeq("attn_norm attn_q attn_k attn_v attn_output ffn_norm ffn_gate ffn_up ffn_down") {
		entries = append(entries, Entry("blk.0."+name+".weight", typeF32, 0, 2, 2))
	}
	return GGUF(settings, entries, Zeros(32)+Pack(float32(1)))
}

// FuzzSafetensors keeps the header apart from its length and its data, so that an edit rarely spoils those.
func FuzzSafetensors(f *testing.F) {
	for _, c := range Cases(f, "safetensors/*") {
		model, err := formats.Open(f.Context(), c.Source, formats.Options{})
		Must(f, err)
		var specs []string
		size := 0
		for _, s := range model.Stored {
			if spec := s.Name + " " + s.Type + " " + s.Shape.String(); s.Type != "BOOL" && size+int(s.Data.Size()) < largestSeed {
				content, _ := blob.Head(f.Context(), s.Data, 256)
				specs, size = append(specs, spec+" "+string(content)), size+int(s.Data.Size())
			}
		}
		file := Safetensors(specs...)
		f.Add(file[8:len(file)-size], file[len(file)-size:], seed(c, "config.json"))
		Must(f, model.Close())
	}
	f.Fuzz(func(t *testing.T, header, data, config string) {
		files := Files{"model.safetensors": Headed(header, data)}
		if config != "" {
			files["config.json"] = config
		}
		openAndRead(t, files)
	})
}

func FuzzIndex(f *testing.F) {
	f.Add(`{"metadata":{"total_size":12},"weight_map":{"w":"a.safetensors","v":".\\b.safetensors"}}`)
	f.Add("\xff\xfe{\x00\"\x00")
	f.Add(`{"weight_map":{"w":"a.safetensors","w":"a.safetensors"},"x":[NaN,-Infinity]}`)
	f.Fuzz(func(t *testing.T, index string) {
		openAndRead(t, Files{"model.safetensors.index.json": index, "a.safetensors": Safetensors("w F32 2"), "b.safetensors": Safetensors("v F32 1", "w F32 2")})
	})
}

func FuzzTokenizer(f *testing.F) {
	names := []string{"tokenizer.json", "tekken.json", "tokenizer.model", "vocab.json"}
	for _, c := range Cases(f, "safetensors/vocab-*") {
		for kind, name := range names {
			if content := seed(c, name); content != "" && len(content) < largestSeed {
				f.Add(uint8(kind), content, seed(c, "added_tokens.json"), seed(c, "tokenizer_config.json"))
			}
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, content, added, config string) {
		files := Files{"model.safetensors": Safetensors("w F32 1"), names[int(kind)%len(names)]: content, "merges.txt": ""}
		for name, content := range map[string]string{"added_tokens.json": added, "tokenizer_config.json": config} {
			if content != "" {
				files[name] = content
			}
		}
		openAndRead(t, files)
	})
}
