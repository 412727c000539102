package formats

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ggufs/ggufs/blob"
)

// Limits that every container applies. docs/guarantees.md lists them for users.
const (
	MaxTensors   = 1 << 22
	MaxRank      = 32
	MaxElements  = 1 << 48
	MaxNameBytes = 1 << 16
	MaxShards    = 1 << 16
)

// Redownload is the way out of most refusals.
const Redownload = "download the file again"

// CheckShape refuses a shape that is past the limits, even if one axis is empty.
func CheckShape(shape Shape) error {
	if len(shape) > MaxRank {
		return fmt.Errorf("its shape has %d dimensions, and the limit is %d", len(shape), MaxRank)
	}
	elements := int64(1)
	for _, d := range shape {
		if d < 0 {
			return fmt.Errorf("its shape %s has a negative dimension", shape)
		}
		if d > MaxElements/elements {
			return fmt.Errorf("its shape %s has too many elements; the limit is 2^48", shape)
		}
		elements *= max(d, 1)
	}
	return nil
}

// An Extent is where a file holds a tensor. Size is -1 when it is unknown.
type Extent struct {
	*Stored
	Start, Size int64
}

// Place sets each tensor's Data, after checking that all lie within the file and that
// none partly overlap. An entry that is repeated exactly counts once.
func Place(file blob.Blob, extents []Extent) ([]*Stored, error) {
	sorted := slices.Clone(extents)
	slices.SortStableFunc(sorted, func(a, b Extent) int { return cmp.Compare(a.Start, b.Start) })
	var last Extent
	end := int64(0)
	for _, e := range sorted {
		if e.Size == 0 {
			continue
		}
		if e.Start < end && (e.Start != last.Start || e.Size != last.Size) {
			return nil, fmt.Errorf("tensors %.200q and %.200q overlap at offset %d; the file is damaged, so %s", last.Name, e.Name, e.Start, Redownload)
		}
		last, end = e, e.Start+max(e.Size, 0)
	}
	if end > file.Size() {
		return nil, Truncated(fmt.Sprintf("tensor %.200q", last.Name), end, file.Size())
	}

	tensors, seen := make([]*Stored, 0, len(extents)), make(map[string]int, len(extents))
	for i, e := range extents {
		if len(e.Name) > MaxNameBytes {
			return nil, fmt.Errorf("the name of tensor %.40q is too long: %d bytes, and the limit is %d", e.Name, len(e.Name), MaxNameBytes)
		}
		if at, ok := seen[e.Name]; ok {
			if first := extents[at]; first.Start == e.Start && first.Size == e.Size && first.Type == e.Type && slices.Equal(first.Shape, e.Shape) {
				continue
			}
			return nil, fmt.Errorf("tensor %.200q is listed twice, differently; the file is damaged, so %s", e.Name, Redownload)
		}
		if e.Size == 0 {
			e.Data = blob.Bytes(nil)
		} else if e.Size > 0 {
			e.Data = blob.Section(file, e.Start, e.Size)
		}
		seen[e.Name], tensors = i, append(tensors, e.Stored)
	}
	return tensors, nil
}

// Truncated is the error for something that ends after its file does.
func Truncated(what string, end, size int64) error {
	return fmt.Errorf("truncated: %s ends at byte %d of %d, so at least %d bytes are missing; %s", what, end, size, end-size, Redownload)
}
