package kernel

import "unsafe"

// Nibbles is the format with two indexes into table in each byte.
func Nibbles(table *[16]float32, highFirst bool) *Block {
	id, first := lowNibblesRoutine, 0
	if highFirst {
		id, first = highNibblesRoutine, 4
	}
	return &Block{2, 1, func(dst []float32, b []byte) {
		dst[0], dst[1] = table[b[0]>>first&15], table[b[0]>>(4-first)&15]
	}, id, unsafe.Pointer(table)}
}

// WordNibble is the format with one index into table in each 32-bit word, at
// the given nibble. The other nibbles belong to other rows.
func WordNibble(table *[16]float32, nibble int) *Block {
	b := scalar(4, wordNibblesRoutine, func(b []byte) float32 { return table[u32(b)>>(4*nibble)&15] })
	b.table = unsafe.Pointer(&struct {
		values [16]float32
		shift  int32
	}{*table, int32(28 - 4*nibble)})
	return b
}

var unsignedRoutines = [9]routineID{
	2: unsigned2Routine, 3: unsigned3Routine, 4: unsigned4Routine,
	5: unsigned5Routine, 6: unsigned6Routine, 8: unsigned8Routine,
}

// Unsigned is the format of a little-endian stream of integers, 1 to 8 bits wide.
// A block is the shortest run that ends on a byte.
func Unsigned(width int) *Block {
	if width == 8 {
		return U8
	}
	common := width & -width
	return &Block{8 / common, width / common, func(dst []float32, b []byte) {
		var stream uint64
		for i, v := range b {
			stream |= uint64(v) << (8 * i)
		}
		for i := range dst {
			dst[i] = float32(int(stream>>(width*i)) & (1<<width - 1))
		}
	}, unsignedRoutines[width], nil}
}
