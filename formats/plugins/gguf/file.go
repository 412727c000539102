package gguf

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"
	"reflect"
	"slices"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/formats/plugins/ggml"
	"github.com/ggufs/ggufs/internal/span"
)

const maxOffset = 1 << 60

// A part is one GGUF file.
type part struct {
	metadata formats.Metadata
	tensors  []*formats.Stored
}

// An entry is a row of the tensor table.
type entry struct {
	formats.Extent
	typeID uint32
}

func readPart(ctx context.Context, file blob.Blob) (*part, error) {
	c := &cursor{ctx: ctx, file: file, countBytes: 8}
	c.take(int64(len(magic)))
	version := uint32(c.unsigned(4))
	if version&0xffff == 0 {
		c.bigEndian, version = true, bits.ReverseBytes32(version)
	}
	if version == 1 {
		c.countBytes = 4
	} else if version < 1 || version > 3 {
		c.fail("GGUF version %d is not known; ggufs reads 1 to 3, so update it or %s", version, formats.Redownload)
	}
	tensorCount, keyCount := c.count("tensors", c.countBytes+16), c.count("keys", c.countBytes+5)
	if tensorCount > formats.MaxTensors || keyCount > maxKeys {
		c.fail("too many entries: %d tensors and %d keys, where the limits are %d and %d", tensorCount, keyCount, formats.MaxTensors, maxKeys)
	}

	p := new(part)
	p.readMetadata(c, keyCount)
	alignment := p.alignment(c)
	var entries []entry
	for ; tensorCount > 0 && c.err == nil; tensorCount-- {
		entries = append(entries, readEntry(c, alignment))
	}
	if c.err != nil {
		return nil, c.err
	}
	dataStart := span.Count(c.at, alignment) * alignment
	forgetContestedTypes(entries, alignment, file.Size()-dataStart)
	extents := make([]formats.Extent, len(entries))
	for i, e := range entries {
		extents[i] = e.Extent
		extents[i].Start += dataStart
	}
	var err error
	p.tensors, err = formats.Place(file, extents)
	return p, err
}

func (p *part) readMetadata(c *cursor, count int64) {
	encoded := map[string][2]int64{}
	for ; count > 0 && c.err == nil; count-- {
		key := string(c.text())
		start := c.at
		c.skip(c.unsigned(4), 0)
		if c.err != nil {
			return
		}
		value := func() any {
			again := cursor{file: c.file, data: c.data, at: start, bigEndian: c.bigEndian, countBytes: c.countBytes}
			return again.value(again.unsigned(4))
		}
		if first, ok := encoded[key]; ok && !bytes.Equal(c.data[first[0]:first[1]], c.data[start:c.at]) && !reflect.DeepEqual(p.metadata.Get(key), value()) {
			c.fail("key %.200q is given twice, with different values; the file is damaged, so %s", key, formats.Redownload)
		}
		encoded[key] = [2]int64{start, c.at}
		p.metadata.Set(key, value)
	}
}

func (p *part) alignment(c *cursor) int64 {
	const key, usual = "general.alignment", 32
	if c.err != nil || !p.metadata.Has(key) {
		return usual
	}
	// The specification asks for a multiple of 8, and ggml for a power of two.
	n, _ := formats.Value[int64](&p.metadata, key)
	if n <= 0 || n > 1<<32 || n%8 != 0 && n&(n-1) != 0 {
		c.fail("%s is %.40s, not a power of two or a multiple of 8; the file is damaged, so %s", key, fmt.Sprintf("%#v", p.metadata.Get(key)), formats.Redownload)
	}
	return n
}

func readEntry(c *cursor, alignment int64) (e entry) {
	e.Stored = &formats.Stored{Name: string(c.text()), BigEndian: c.bigEndian}
	refuse := func(format string, args ...any) {
		c.fail("tensor %.200q: %s; the file is damaged, so %s", e.Name, fmt.Sprintf(format, args...), formats.Redownload)
	}
	rank := c.unsigned(4)
	if rank > formats.MaxRank {
		refuse("it has %d dimensions, and the limit is %d", rank, formats.MaxRank)
		return e
	}
	e.Shape = make(formats.Shape, rank)
	for i := range slices.Backward(e.Shape) {
		e.Shape[i] = int64(c.unsigned(c.countBytes))
	}
	e.typeID = uint32(c.unsigned(4))
	kind, offset := ggml.TypeOf(e.typeID), c.unsigned(8)
	e.Type, e.Start, e.Size = kind.Name, int64(offset), -1
	switch err := formats.CheckShape(e.Shape); {
	case err != nil:
		refuse("%v", err)
	case offset > maxOffset:
		refuse("its offset %d is beyond any file", offset)
	case e.Start%alignment != 0:
		refuse("its offset %d is not aligned to %d bytes", offset, alignment)
	case kind.Weights == 0:
	case e.Shape.Columns()%kind.Weights == 0:
		e.Size = e.Shape.Elements() / kind.Weights * kind.Bytes
	case e.typeID < ggml.FirstContestedID:
		refuse("its rows of %d are not a multiple of the %d weights in a %s block", e.Shape.Columns(), kind.Weights, kind.Name)
	}
	return e
}

// forgetContestedTypes makes a type unknown when its tensors do not fill the room that
// they were given. A file does not name the fork that wrote it, and forks reuse ids.
func forgetContestedTypes(entries []entry, alignment, dataBytes int64) {
	starts := make([]int64, len(entries))
	for i, e := range entries {
		starts[i] = e.Start
	}
	slices.Sort(starts)
	misfits := map[uint32]bool{}
	for _, e := range entries {
		if e.typeID < ggml.FirstContestedID || e.Size == 0 {
			continue
		}
		// If the last tensor is short of room, the file is taken to be truncated.
		room := max(dataBytes-e.Start, e.Size)
		if next, _ := slices.BinarySearch(starts, e.Start+1); next < len(starts) {
			room = starts[next] - e.Start
		}
		if e.Size < 0 || room < e.Size || room-e.Size >= alignment {
			misfits[e.typeID] = true
		}
	}
	for i := range entries {
		if e := &entries[i]; misfits[e.typeID] {
			e.Type, e.Size = ggml.Unknown(e.typeID).Name, -1
		}
	}
}
