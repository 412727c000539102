package gguf

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/ggufs/ggufs/blob"
	"github.com/ggufs/ggufs/formats"
)

const (
	maxHeaderBytes = 1 << 30
	maxKeys        = 1 << 20
	maxNesting     = 64

	// Nothing records the header's length. Each read goes this far past what is known to be
	// needed, which bounds both the number of reads and the bytes read in vain.
	firstPiece, laterPiece = 64 << 10, 3 << 20
)

// A cursor walks a header. After an error it yields zeros, so callers check err once in a while.
type cursor struct {
	ctx  context.Context
	file blob.Blob
	data []byte // the start of the file
	at   int64
	err  error

	bigEndian  bool
	countBytes int64
	// promised is the least that the header goes on for, going by the counts met so far.
	promised int64
}

func (c *cursor) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// take returns the next n bytes, or nil.
func (c *cursor) take(n int64) []byte {
	end := c.at + n
	if c.err != nil || end > int64(len(c.data)) && !c.extend(end) {
		return nil
	}
	c.at = end
	return c.data[end-n : end]
}

func (c *cursor) extend(end int64) bool {
	have := int64(len(c.data))
	switch {
	case end > c.file.Size():
		c.err = formats.Truncated("the header", end, c.file.Size())
	case max(end, c.promised) > maxHeaderBytes:
		c.fail("the header is too large; the limit is %d bytes", maxHeaderBytes)
	default:
		want := min(max(end, c.promised)+laterPiece, c.file.Size(), maxHeaderBytes)
		if have == 0 {
			want = min(firstPiece, c.file.Size())
		}
		if want > int64(cap(c.data)) {
			// Spare capacity costs nothing until it is touched, whereas growing copies.
			room := min(max(2*want, min(have*256, 16<<20)), c.file.Size(), maxHeaderBytes)
			c.data = append(make([]byte, 0, room), c.data...)
		}
		c.data = c.data[:want]
		c.err = c.file.ReadAt(c.ctx, c.data[have:], have)
	}
	return c.err == nil
}

func (c *cursor) unsigned(size int64) (v uint64) {
	b := c.take(size)
	if len(b) == 8 && !c.bigEndian {
		return binary.LittleEndian.Uint64(b)
	}
	for i := range b {
		if !c.bigEndian {
			i = len(b) - 1 - i
		}
		v = v<<8 | uint64(b[i])
	}
	return v
}

// count reads the number of some things, and checks that the file has room for them.
func (c *cursor) count(what string, leastBytesEach int64) int64 {
	n := c.unsigned(c.countBytes)
	if left := c.file.Size() - c.at; n > uint64(left/leastBytesEach) {
		c.fail("truncated or damaged: the header promises %d %s at byte %d, but only %d bytes follow; %s", n, what, c.at, left, formats.Redownload)
		return 0
	}
	return int64(n)
}

func (c *cursor) text() []byte { return c.take(c.count("bytes of text", 1)) }

// The types of metadata values.
const (
	typeUint8 = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

// leastBytes is the size of a number, or of the shortest string or array.
func (c *cursor) leastBytes(kind uint64) int64 {
	sizes := [...]int64{1, 1, 2, 2, 4, 4, 4, 1, c.countBytes, 4 + c.countBytes, 8, 8, 8}
	if kind >= uint64(len(sizes)) {
		c.fail("unknown metadata value type %d at byte %d; the file is damaged, or newer than this ggufs", kind, c.at)
		return 1
	}
	return sizes[kind]
}

func (c *cursor) arrayHeader() (kind uint64, n int64) {
	kind = c.unsigned(4)
	return kind, c.count("array items", c.leastBytes(kind))
}

// skip checks a value and passes over it.
func (c *cursor) skip(kind uint64, depth int) {
	switch {
	case kind == typeString:
		c.text()
	case kind != typeArray:
		c.take(c.leastBytes(kind))
	case depth == maxNesting:
		c.fail("arrays are nested too deeply; the limit is %d levels", maxNesting)
	default:
		item, n := c.arrayHeader()
		size := c.leastBytes(item)
		if item != typeString && item != typeArray {
			c.take(n * size)
			return
		}
		for ; n > 0 && c.err == nil; n-- {
			c.promised = c.at + n*size
			c.skip(item, depth+1)
		}
	}
}

// value decodes what skip has checked.
func (c *cursor) value(kind uint64) any {
	switch kind {
	case typeString:
		return string(c.text())
	case typeArray:
		item, n := c.arrayHeader()
		items := make([]any, n)
		for i := range items {
			items[i] = c.value(item)
		}
		return items
	}
	size := c.leastBytes(kind)
	bits := c.unsigned(size)
	switch kind {
	case typeBool:
		return bits != 0
	case typeFloat32:
		return math.Float32frombits(uint32(bits))
	case typeFloat64:
		return math.Float64frombits(bits)
	case typeInt8, typeInt16, typeInt32, typeInt64:
		return int64(bits) << (64 - 8*size) >> (64 - 8*size)
	}
	if bits > math.MaxInt64 {
		return bits
	}
	return int64(bits)
}
