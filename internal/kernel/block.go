package kernel

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// A Block is a storage format in which Weights values take Bytes bytes.
type Block struct {
	Weights, Bytes int

	portable func(dst []float32, block []byte) // one block; for scalar formats, any number
	routine  routineID
	table    unsafe.Pointer
}

// Geometry returns the size of one block.
func (b *Block) Geometry() (weights, bytes int) { return b.Weights, b.Bytes }

// Decode fills dst, a whole number of blocks, from src.
func (b *Block) Decode(dst []float32, src []byte) {
	src = src[:len(dst)/b.Weights*b.Bytes]
	done := vectorize(b.routine, dst, src, b.table, len(dst))
	dst, src = dst[done:], src[done/b.Weights*b.Bytes:]
	if b.Weights == 1 {
		b.portable(dst, src)
		return
	}
	for ; len(src) > 0; dst, src = dst[b.Weights:], src[b.Bytes:] {
		b.portable(dst[:b.Weights], src[:b.Bytes])
	}
}

func u16(b []byte) uint16  { return binary.LittleEndian.Uint16(b) }
func u32(b []byte) uint32  { return binary.LittleEndian.Uint32(b) }
func u64(b []byte) uint64  { return binary.LittleEndian.Uint64(b) }
func f32(b []byte) float32 { return math.Float32frombits(u32(b)) }

// unpack adds width-bit items from src to codes, shifted up to bit to. Each run of
// consecutive items fills the lowest free bits of as many bytes.
func unpack(codes, src []byte, width, run, to int) {
	mask := byte(1<<width - 1)
	for ; len(codes) > 0; src = src[run:] {
		for shift := 0; shift < 8; shift, codes = shift+width, codes[run:] {
			for j, b := range src[:run] {
				codes[j] |= b >> shift & mask << to
			}
		}
	}
}

// scaleCodes sets dst to d * (code - bias).
func scaleCodes(dst []float32, codes []byte, d float32, bias int) {
	for i, q := range codes[:len(dst)] {
		dst[i] = d * float32(int(q)-bias)
	}
}

// scaleEntries sets dst to d * table[code].
func scaleEntries(dst []float32, codes []byte, d float32, table *[16]float32) {
	for i, q := range codes[:len(dst)] {
		dst[i] = d * table[q&15]
	}
}
