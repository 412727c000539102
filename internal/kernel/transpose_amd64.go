//go:build !purego

package kernel

import "unsafe"

// transposeStrip moves whole squares from the first columns of src, and returns how many rows they had.
func transposeStrip(dst, src []float32, rows, dstStride, srcStride int) int {
	if rows < side || active.name == "scalar" {
		return 0
	}
	transposeAVX2(address(dst), address(src), rows/side, 4*dstStride, 4*srcStride)
	return rows - rows%side
}

// transposeAVX2 is written by hand: the generator has no strides that vary at run time.
//
//go:noescape
func transposeAVX2(dst, src unsafe.Pointer, squares, dstStrideBytes, srcStrideBytes int)
