package safetensors

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"unique"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/jsonfile"
)

const (
	lengthBytes    = 8
	maxHeaderBytes = 100_000_000 // as in the safetensors library
	metadataKey    = "__metadata__"
)

var dtypeBits = map[string]int64{
	"F64": 64, "I64": 64, "U64": 64, "C64": 64, "F32": 32, "I32": 32, "U32": 32,
	"F16": 16, "BF16": 16, "I16": 16, "U16": 16, "I8": 8, "U8": 8, "BOOL": 8,
	"F8_E4M3": 8, "F8_E5M2": 8, "F8_E4M3FNUZ": 8, "F8_E5M2FNUZ": 8, "F8_E8M0": 8,
	"F6_E2M3": 6, "F6_E3M2": 6, "F4": 4,
}

// isHeader looks for the brace after the length, as there is no magic number. No text,
// and no other magic, starts with four bytes that make so small a number.
func isHeader(head []byte) bool {
	return len(head) > lengthBytes && binary.LittleEndian.Uint32(head) < 1<<29 &&
		bytes.HasPrefix(bytes.TrimLeft(head[lengthBytes:], " \t\r\n"), []byte("{")) && !isIndex(head)
}

// A shard is one safetensors file.
type shard struct {
	tensors  []*formats.Stored
	metadata jsonfile.Object
}

type headerEntry struct {
	DType   string        `json:"dtype"`
	Shape   formats.Shape `json:"shape"`
	Offsets []int64       `json:"data_offsets"`
}

func readShard(ctx context.Context, file blob.Blob) (*shard, error) {
	var prefix [lengthBytes]byte
	if err := file.ReadAt(ctx, prefix[:], 0); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > maxHeaderBytes {
		return nil, fmt.Errorf("the header is too large: %d bytes, and the limit is %d; %s", length, maxHeaderBytes, formats.Redownload)
	}
	dataStart := lengthBytes + int64(length)
	if dataStart > file.Size() {
		return nil, formats.Truncated("the header", dataStart, file.Size())
	}
	header := make([]byte, length)
	if err := file.ReadAt(ctx, header, lengthBytes); err != nil {
		return nil, err
	}

	s := new(shard)
	var extents []formats.Extent
	err := jsonfile.Members(header, func(name string, value jsontext.Value) error {
		if name == metadataKey {
			return s.readMetadata(value)
		}
		extent, err := readEntry(name, value)
		if err != nil {
			return fmt.Errorf("tensor %.200q: %w", name, err)
		}
		extent.Start += dataStart
		extents = append(extents, extent)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w; the header is damaged, so %s", err, formats.Redownload)
	}
	s.tensors, err = formats.Place(file, extents)
	return s, err
}

func (s *shard) readMetadata(value jsontext.Value) error {
	if value.Kind() == 'n' {
		return nil
	}
	s.metadata = jsonfile.Object{}
	err := jsonfile.Members(value, func(key string, value jsontext.Value) error {
		s.metadata[key] = value.Clone()
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", metadataKey, err)
	}
	return nil
}

func readEntry(name string, value jsontext.Value) (formats.Extent, error) {
	const maxOffset = 1 << 60
	var e headerEntry
	err := jsonfile.DecodeUnique(value, &e)
	switch {
	case err != nil:
	case e.DType == "" || e.Shape == nil || len(e.Offsets) != 2:
		err = errors.New("it needs a dtype, a shape and two data_offsets")
	case e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] || e.Offsets[1] > maxOffset:
		err = fmt.Errorf("its data_offsets %v are no range", e.Offsets)
	default:
		err = formats.CheckShape(e.Shape)
	}
	if err != nil {
		return formats.Extent{}, err
	}
	size := e.Offsets[1] - e.Offsets[0]
	if bits, known := dtypeBits[e.DType]; known && bits*e.Shape.Elements() != 8*size {
		return formats.Extent{}, fmt.Errorf("its shape %v of %s does not take the %d bytes that it has", []int64(e.Shape), e.DType, size)
	}
	stored := &formats.Stored{Name: name, Type: unique.Make(e.DType).Value(), Shape: e.Shape}
	return formats.Extent{Stored: stored, Start: e.Offsets[0], Size: size}, nil
}
