package kernel

// Transpose copies src, which has rows of the given length, so that each column
// becomes the start of a row of dst. Those rows are stride cells apart. Cells are
// only moved, so they may hold any bits.
func Transpose(dst, src []float32, columns, stride int) {
	r, rows := 0, len(src)/columns
	// Four rows at a time share a bounds check and the cache line that they write to.
	for ; r+4 <= rows; r += 4 {
		a, b := src[r*columns:][:columns], src[(r+1)*columns:][:columns]
		c, d := src[(r+2)*columns:][:columns], src[(r+3)*columns:][:columns]
		for j := range a {
			out := (*[4]float32)(dst[j*stride+r:])
			out[0], out[1], out[2], out[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; r < rows; r++ {
		for j, v := range src[r*columns:][:columns] {
			dst[j*stride+r] = v
		}
	}
}
