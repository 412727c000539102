package safetensors

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

func export(_ context.Context, m *formats.Model, encodings []formats.Encoding) (out formats.Export, _ error) {
	if err := CheckWritable(m.Tensors); err != nil {
		return out, err
	}
	for _, w := range Writers(encodings) {
		out.Files = append(out.Files, w.File(w.Name+Suffix, m.Tensors))
	}
	return out, nil
}

// CheckWritable refuses tensors that the safetensors library could not read back.
func CheckWritable(tensors []*formats.Tensor) error {
	const entryBytes = 96 // a generous guess at what goes with a name
	header := 0
	for _, t := range tensors {
		if t.Name == metadataKey || !utf8.ValidString(t.Name) {
			return fmt.Errorf("safetensors cannot hold a tensor named %.200q", t.Name)
		}
		header += len(t.Name) + entryBytes
	}
	if header > maxHeaderBytes {
		return fmt.Errorf("a header for %d tensors would be past the format's limit", len(tensors))
	}
	return nil
}

// A Writer lays out tensors in one encoding. Integers, and one-dimensional F32 tensors
// such as norms, keep their type.
type Writer struct {
	formats.Encoding
	f32 formats.Encoding
}

// Writers returns a Writer for each encoding. One of them must be F32.
func Writers(encodings []formats.Encoding) (writers []Writer) {
	f32 := encodings[slices.IndexFunc(encodings, func(e formats.Encoding) bool { return e.Type == "F32" })]
	for _, e := range encodings {
		writers = append(writers, Writer{e, f32})
	}
	return writers
}

func (w Writer) dtype(t *formats.Tensor) string {
	if t.IsInteger() || t.Type == "F32" && len(t.Shape) == 1 {
		return t.Type
	}
	return w.Type
}

// DataBytes is the size of a tensor in the file.
func (w Writer) DataBytes(t *formats.Tensor) int64 {
	return t.Shape.Elements() * dtypeBits[w.dtype(t)] / 8
}

func (w Writer) data(t *formats.Tensor) blob.Blob {
	switch {
	case t.IsInteger():
		return t.Plain
	case w.dtype(t) == "F32":
		return w.f32.Values(t)
	}
	return w.Values(t)
}

// File is a header joined to the tensors' views.
func (w Writer) File(path string, tensors []*formats.Tensor) formats.File {
	return formats.File{Path: path, Content: func(context.Context) (_ blob.Blob, err error) {
		// With the widest types first, every tensor is aligned, as mmap loaders need.
		ordered := slices.Clone(tensors)
		slices.SortStableFunc(ordered, func(a, b *formats.Tensor) int { return cmp.Compare(dtypeBits[w.dtype(b)], dtypeBits[w.dtype(a)]) })
		header := append(make([]byte, lengthBytes), `{"`+metadataKey+`":{"format":"pt"}`...)
		parts, offset := make([]blob.Blob, 1, 1+len(tensors)), int64(0)
		for _, t := range ordered {
			if header, err = jsontext.AppendQuote(append(header, ','), t.Name); err != nil {
				return nil, err
			}
			header = fmt.Appendf(header, `:{"dtype":"%s","shape":[`, w.dtype(t))
			for _, d := range t.Shape {
				header = append(strconv.AppendInt(header, d, 10), ',')
			}
			header = fmt.Appendf(bytes.TrimSuffix(header, []byte(",")), `],"data_offsets":[%d,%d]}`, offset, offset+w.DataBytes(t))
			parts, offset = append(parts, w.data(t)), offset+w.DataBytes(t)
		}
		// Starting on a page keeps the kernel's requests aligned to the tensors' blocks.
		const alignment = 4096
		header = append(header, '}')
		header = append(header, bytes.Repeat([]byte(" "), -len(header)&(alignment-1))...)
		binary.LittleEndian.PutUint64(header, uint64(len(header)-lengthBytes))
		parts[0] = blob.Bytes(header)
		return blob.Join(parts...), nil
	}}
}
