package kernel

// ggml's K types: 256 weights, with an integer scale s for each 16 or 32.
// In the layouts, d and dmin are float16.
var (
	Q2K = &Block{256, 84, decodeQ2K, q2KRoutine, nil}
	Q3K = &Block{256, 110, decodeQ3K, q3KRoutine, nil}
	Q4K = &Block{256, 144, decodeQ4K, q4KRoutine, nil}
	Q5K = &Block{256, 176, decodeQ5K, q5KRoutine, nil}
	Q6K = &Block{256, 210, decodeQ6K, q6KRoutine, nil}
)

// | 16 bytes, s low and m high | 64 bytes of 2-bit codes | d | dmin |, w = d*s*q - dmin*m
func decodeQ2K(dst []float32, b []byte) {
	var q [256]byte
	unpack(q[:], b[16:], 2, 32, 0)
	d, dmin := half(b[80:]), half(b[82:])
	for t, factors := range b[:16] {
		group := dst[16*t:][:16]
		scaleCodes(group, q[16*t:], d*float32(factors&15), 0)
		Subtract.constant(group, dmin*float32(factors>>4))
	}
}

// | 32 bytes of third bits | 64 bytes of 2-bit codes | 12 bytes of 6-bit s | d |, w = d * (s-32) * (q-4)
func decodeQ3K(dst []float32, b []byte) {
	var q [256]byte
	var scales [16]byte
	unpack(q[:], b[32:], 2, 32, 0)
	unpack(q[:], b, 1, 32, 2)
	unpack(scales[:], b[96:], 4, 8, 0)
	unpack(scales[:], b[104:], 2, 4, 4)
	d := half(b[108:])
	for t, s := range scales {
		scaleCodes(dst[16*t:][:16], q[16*t:], d*float32(int(s)-32), 4)
	}
}

// | d | dmin | 12 bytes of 6-bit s and m | 128 bytes of nibbles |, w = d*s*q - dmin*m
func decodeQ4K(dst []float32, b []byte) {
	var q [256]byte
	unpack(q[:], b[16:], 4, 32, 0)
	scaleWithMinima(dst, q[:], b)
}

// As Q4_K, with 32 bytes of fifth bits before the nibbles.
func decodeQ5K(dst []float32, b []byte) {
	var q [256]byte
	unpack(q[:], b[48:], 4, 32, 0)
	unpack(q[:], b[16:], 1, 32, 4)
	scaleWithMinima(dst, q[:], b)
}

// The last four s and m borrow the top two bits of the first four.
func scaleWithMinima(dst []float32, q, b []byte) {
	d, dmin := half(b), half(b[2:])
	for g := range 8 {
		s, m := b[4+g]&63, b[8+g]&63
		if g >= 4 {
			s, m = b[8+g]&15|b[g]>>6<<4, b[8+g]>>4|b[4+g]>>6<<4
		}
		group := dst[32*g:][:32]
		scaleCodes(group, q[32*g:], d*float32(s), 0)
		Subtract.constant(group, dmin*float32(m))
	}
}

// | 128 bytes of nibbles | 64 bytes of top two bits | 16 int8 s | d |, w = d * s * (q-32)
func decodeQ6K(dst []float32, b []byte) {
	var q [256]byte
	unpack(q[:], b, 4, 64, 0)
	unpack(q[:], b[128:], 2, 32, 4)
	d := half(b[208:])
	for t, s := range b[192:208] {
		scaleCodes(dst[16*t:][:16], q[16*t:], d*float32(int8(s)), 32)
	}
}
