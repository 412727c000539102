package formats_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ggufs/ggufs/formats"
	. "github.com/ggufs/ggufs/internal/modeltest"
)

const typeF32, typeQ4_0 = 0, 2

func key(name string, value uint32) string { return Pack(name, uint32(4), value) }

func tensors(data int, entries ...string) string { return GGUF(nil, entries, Zeros(data)) }

func keys(packed ...string) string { return GGUF(packed, nil, "") }

func requireRefusal(t *testing.T, source, cause string) {
	t.Helper()
	model, err := formats.Open(t.Context(), source, formats.Options{})
	if err == nil {
		_ = model.Close()
	}
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), source) {
		t.Errorf("got %v, want an error that names the file and says %q", err, cause)
	}
}

func TestDamagedFilesAreRefusedByCause(t *testing.T) {
	entry := func(fields string) string { return Headed(`{"w":{`+fields+`}}`, Zeros(8)) }
	for cause, content := range map[string]string{
		"the file is empty": "",
		"git lfs pull":      "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n",
		"HTML page":         "<!DOCTYPE html><title>Sign in</title>",
		"pre-GGUF":          "tjgg" + Zeros(40),
		"PyTorch pickle":    "PK\x03\x04" + Zeros(40),
		"compressed":        "\x1f\x8b\x08" + Zeros(40),
		"starts with zeros": Zeros(4096),
		"not a gguf or":     "some notes on a model",

		"GGUF version 9":             "GGUF" + Pack(uint32(9)) + Zeros(40),
		"28 bytes are missing":       tensors(100, Entry("w", typeF32, 0, 32)),
		"promises 1099511627776 ten": "GGUF" + Pack(uint32(3), uint64(1<<40), uint64(0)),
		"bytes of text":              keys(Pack(uint64(1<<62)) + Zeros(16)),
		"array items":                keys(Pack("a", uint32(9), uint32(10), uint64(1<<61))),
		"nested too deeply":          keys(Pack("a", uint32(9)) + strings.Repeat(Pack(uint32(9), uint64(1)), 100)),
		"metadata value type 99":     keys(Pack("a", uint32(99), uint64(0))),
		`key "a" is given twice`:     keys(key("a", 1), key("a", 2)),
		"general.alignment is 0":     keys(key("general.alignment", 0)),
		"33 dimensions":              tensors(4, Entry("w", typeF32, 0, slices.Repeat([]uint64{1}, 33)...)),
		"too many elements":          tensors(0, Entry("w", typeF32, 0, 1<<32, 1<<32)),
		"beyond any file":            tensors(4, Entry("w", typeF32, 1<<63, 1)),
		"not aligned":                tensors(64, Entry("w", typeF32, 4, 1)),
		"not a multiple of the 32":   tensors(64, Entry("w", typeQ4_0, 0, 33)),
		`"a" and "b" overlap`:        tensors(128, Entry("a", typeF32, 0, 16), Entry("b", typeF32, 32, 16)),
		"listed twice":               tensors(64, Entry("w", typeF32, 0, 1), Entry("w", typeF32, 32, 1)),
		"is too long":                tensors(4, Entry(strings.Repeat("n", 1<<16+1), typeF32, 0, 1)),
		"one of 3 parts":             keys(key("split.count", 3), key("split.no", 0)),

		"header is too large":   Pack(uint64(200_000_000)) + "{}",
		"the header ends at":    Pack(uint64(1000)) + `{"w":`,
		"invalid JSON":          Headed(`{"w":{,}}`, ""),
		"needs a dtype":         entry(`"shape":[2],"data_offsets":[0,8]`),
		"are no range":          entry(`"dtype":"F32","shape":[2],"data_offsets":[8,0]`),
		"negative dimension":    entry(`"dtype":"F32","shape":[-2],"data_offsets":[0,8]`),
		"not take the 8 bytes":  entry(`"dtype":"F32","shape":[3],"data_offsets":[0,8]`),
		"8 bytes are missing":   entry(`"dtype":"F32","shape":[4],"data_offsets":[0,16]`),
		`"dtype" is given twic`: entry(`"dtype":"F32","dtype":"I32","shape":[2],"data_offsets":[0,8]`),
	} {
		requireRefusal(t, filepath.Join(Files{"model": content}.Write(t), "model"), cause)
	}
}

func TestBrokenFoldersAreRefusedByName(t *testing.T) {
	const index = "model.safetensors.index.json"
	weight := Safetensors("w F32 2")
	part := func(number uint32) string { return keys(key("split.count", 2), key("split.no", number)) }
	for cause, files := range map[string]Files{
		"has no gguf or safetensors file":       {"README.md": "hello"},
		"a.gguf, b.gguf":                        {"a.gguf": keys(), "b.gguf": keys()},
		"diffusers pipeline":                    {"model_index.json": "{}"},
		"m-00002-of-00002.gguf: this part":      {"m-00001-of-00002.gguf": part(0)},
		"it is part 1 of 2, not 2":              {"m-00001-of-00002.gguf": part(0), "m-00002-of-00002.gguf": part(0)},
		"b.safetensors: this part of the model": {index: `{"weight_map":{"w":"a.safetensors","v":"b.safetensors"}}`, "a.safetensors": weight},
		"m-002-of-002.safetensors: this part":   {"m-001-of-002.safetensors": weight},
		`"v" is missing from a.safetensors`:     {index: `{"weight_map":{"w":"a.safetensors","v":"a.safetensors"}}`, "a.safetensors": weight},
		`"../a.safetensors", which is outside`:  {index: `{"weight_map":{"w":"..\\a.safetensors"}}`},
		`"/a.safetensors", which is outside`:    {index: `{"weight_map":{"w":"/a.safetensors"}}`},
		"config.json: invalid JSON on line 2":   {"model.safetensors": weight, "config.json": "{\n\"a\": 1,}"},
		`config.json: key "bits" is given`:      {"model.safetensors": weight, "config.json": `{"quantization":{"bits":4,"bits":8}}`},
	} {
		requireRefusal(t, files.Write(t), cause)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, whole := range []string{
		GGUF([]string{Pack("s", uint32(9), uint32(8), uint64(2), "ab", "c")}, []string{Entry("w", typeQ4_0, 0, 32)}, Zeros(18)),
		Safetensors("w F32 2x2", "v BF16 3"),
	} {
		path := filepath.Join(Files{"model": whole}.Write(t), "model")
		Open(t, path)
		for size := range slices.Backward([]byte(whole)) {
			Must(t, os.Truncate(path, int64(size)))
			requireRefusal(t, path, "")
		}
	}
}

func TestOddButValidFilesOpen(t *testing.T) {
	long := strings.Repeat("é", 150)
	files := map[string]string{"a/b": "a%2Fb", ".": "%2E", "..": "%2E%2E", "50%": "50%25", "\x1b[2J\n": "%1B[2J%0A", "\xff": "%FF", "": "%"}
	entries := []string{Entry("empty", typeF32, 0, 0, 4), Entry("future", 999, 32, 8), Entry(long+"1", typeF32, 0, 1), Entry(long+"2", typeF32, 0, 1)}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, Entry(name, typeF32, 0, 1))
	}
	one := Pack(float32(1))
	tree := Open(t, Files{"m.gguf": GGUF([]string{key("same", 1), key("same", 1)}, entries, one+Zeros(60))}.Write(t))

	for _, file := range files {
		if got := Read(t, tree, "f32/"+file); string(got) != one {
			t.Errorf("%s holds %q", file, got)
		}
	}
	rows := strings.Split(strings.TrimSuffix(string(Read(t, tree, "tensors.tsv")), "\n"), "\n")[1:]
	if len(rows) != len(entries) || rows[1] != "future\tunknown_999\t8\t8\t\tfuture" {
		t.Fatalf("tensors.tsv has %q", rows)
	}
	for _, row := range slices.Delete(rows, 1, 2) {
		file := row[strings.LastIndexByte(row, '\t')+1:]
		if _, ok := tree.Lookup("npy/" + file + ".npy"); !ok || len(file+".npy") > 255 {
			t.Errorf("%q is no usable file name", file)
		}
	}
	if _, ok := tree.Lookup("f32/future"); ok || len(Read(t, tree, "f32/empty")) != 0 {
		t.Error("the unknown type is served, or the empty tensor is not empty")
	}
}

func TestSideFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	withBOM := func(text string) string { return "\ufeff" + text }
	spelled := func(block string) func(string) string { return strings.NewReplacer("[3, 1]", block).Replace }
	for _, save := range []func(string) string{withBOM, utf16, spelled("[3.0, 1.0]"), spelled(`["3", "1"]`), spelled(`"3x1"`)} {
		tree := Open(t, Files{
			"model.safetensors.index.json": save("{\r\n\"weight_map\": {\"m.weight\": \".\\\\a.safetensors\"}}\r\n"),
			"config.json":                  save("{\r\n\"limit\": Infinity, \"quantization_config\": {\"weight_block_size\": [3, 1]}}\r\n"),
			"a.safetensors":                Safetensors("m.weight F8_E5M2 4x1 <<<<", "m.weight_scale_inv F32 2x1 "+Pack(float32(2), float32(5))),
		}.Write(t))
		if got := Read(t, tree, "f32/m.weight"); string(got) != Pack([]float32{2, 2, 2, 5}) {
			t.Errorf("the configured block was not used: % x", got)
		}
	}
}

func TestATokenizerThatWasNotDownloadedIsNamed(t *testing.T) {
	for content, cause := range map[string]string{
		"version https://git-lfs.github.com/spec/v1\n": "git lfs pull", "\n<!DOCTYPE html>": "HTML", "": "empty", Zeros(600): "zeros",
		`{"<html>": 0}`: "",
	} {
		tree := Open(t, Files{"model.safetensors": Safetensors("w F32 1"), "vocab.json": content}.Write(t))
		if _, offered := tree.Lookup("vocab.txt"); offered != (cause == "") || !strings.Contains(fmt.Sprint(tree.Notices()), cause) {
			t.Errorf("%.20q: vocab.txt is offered: %v, with the notices %v", content, offered, tree.Notices())
		}
	}
}
