package modeltest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/ggufs/ggufs/formats"
)

// Files are the contents of a folder, by name.
type Files map[string]string

// Write returns a new folder that holds the files.
func (f Files) Write(t testing.TB) string {
	dir := t.TempDir()
	for name, content := range f {
		Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// Pack joins little-endian numbers and GGUF strings.
func Pack(items ...any) string {
	var out []byte
	for _, item := range items {
		if text, ok := item.(string); ok {
			out = append(binary.LittleEndian.AppendUint64(out, uint64(len(text))), text...)
		} else if out, _ = binary.Append(out, binary.LittleEndian, item); out == nil {
			panic(fmt.Sprintf("cannot pack a %T", item))
		}
	}
	return string(out)
}

// Entry is a row of a GGUF's tensor table, with its fastest dimension first.
func Entry(name string, typeID uint32, offset uint64, dims ...uint64) string {
	return Pack(name, uint32(len(dims)), dims, typeID, offset)
}

// GGUF is a file of version 3 with packed keys and entries.
func GGUF(keys, entries []string, data string) string {
	header := "GGUF" + Pack(uint32(3), uint64(len(entries)), uint64(len(keys))) + strings.Join(slices.Concat(keys, entries), "")
	return header + Zeros(-len(header)&31) + data
}

// Zeros is n zero bytes.
func Zeros(n int) string { return string(make([]byte, n)) }

// Headed is a safetensors file with any header.
func Headed(header, data string) string { return Pack(header) + data }

// Safetensors is a file of tensors, each given as "NAME DTYPE 4x8 CONTENT". Without content it is zeros.
func Safetensors(tensors ...string) string {
	header, data := map[string]any{}, ""
	for _, spec := range tensors {
		fields, shape := append(strings.SplitN(spec, " ", 4), "", ""), formats.Shape{}
		for dim := range strings.FieldsFuncSeq(fields[2], func(r rune) bool { return r == 'x' }) {
			n, _ := strconv.ParseInt(dim, 10, 64)
			shape = append(shape, n)
		}
		width, _, _ := strings.Cut(strings.TrimLeft(fields[1], "BCFIU"), "_")
		bits, _ := strconv.Atoi(width)
		size := int(shape.Elements()) * bits / 8
		header[fields[0]] = map[string]any{"dtype": fields[1], "shape": shape, "data_offsets": []int{len(data), len(data) + size}}
		data += (fields[3] + Zeros(size))[:size]
	}
	text, _ := json.Marshal(header, json.Deterministic(true))
	return Headed(string(text), data)
}
