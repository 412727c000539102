package kernel

// side is that of the squares that the vector form moves.
const side = 8

// Transpose copies each column of src to a row of dst. Strides are the distances between
// rows. Cells are only moved, so they may hold any bits.
func Transpose(dst, src []float32, rows, columns, dstStride, srcStride int) {
	dst, src = dst[:(columns-1)*dstStride+rows], src[:(rows-1)*srcStride+columns]
	for c := 0; c < columns; c += side {
		done := 0
		if c+side <= columns {
			done = transposeStrip(dst[c*dstStride:], src[c:], rows, dstStride, srcStride)
		}
		for j := c; j < min(c+side, columns) && done < rows; j++ {
			for r, row := done, dst[j*dstStride:][:rows]; r < len(row); r++ {
				row[r] = src[r*srcStride+j]
			}
		}
	}
}
