package kernel

// ggml's types with one scale a block. In the layouts, d and m are float16.
var (
	Q1_0  = &Block{128, 18, decodeQ1_0, q1_0Routine, nil}
	Q2_0  = &Block{64, 18, decodeQ2_0, q2_0Routine, nil}
	Q4_0  = &Block{32, 18, decodeQ4_0, q4_0Routine, nil}
	Q4_1  = &Block{32, 20, decodeQ4_1, q4_1Routine, nil}
	Q5_0  = &Block{32, 22, decodeQ5_0, q5_0Routine, nil}
	Q5_1  = &Block{32, 24, decodeQ5_1, q5_1Routine, nil}
	Q8_0  = &Block{32, 34, decodeQ8_0, q8_0Routine, nil}
	Q8_1  = &Block{32, 36, decodeQ8_1, q8_1Routine, nil}
	Q8K   = &Block{256, 292, decodeQ8K, q8KRoutine, nil}
	TQ1_0 = &Block{256, 54, decodeTQ1_0, tq1_0Routine, nil}
	TQ2_0 = &Block{256, 66, decodeTQ2_0, tq2_0Routine, nil}
)

// | d | 16 bytes of bits |, w = d * (2q - 1)
func decodeQ1_0(dst []float32, b []byte) {
	var q [128]byte
	unpack(q[:], b[2:], 1, 1, 1)
	scaleCodes(dst, q[:], half(b), 1)
}

// | d | 16 bytes of 2-bit codes |, w = d * (q - 1)
func decodeQ2_0(dst []float32, b []byte) {
	var q [64]byte
	unpack(q[:], b[2:], 2, 1, 0)
	scaleCodes(dst, q[:], half(b), 1)
}

// | d | 16 bytes of nibbles |, w = d * (q - 8)
func decodeQ4_0(dst []float32, b []byte) {
	var q [32]byte
	unpack(q[:], b[2:], 4, 16, 0)
	scaleCodes(dst, q[:], half(b), 8)
}

// | d | m | 16 bytes of nibbles |, w = d*q + m
func decodeQ4_1(dst []float32, b []byte) {
	var q [32]byte
	unpack(q[:], b[4:], 4, 16, 0)
	scaleCodes(dst, q[:], half(b), 0)
	Add.constant(dst, half(b[2:]))
}

// | d | 4 bytes of fifth bits | 16 bytes of nibbles |, w = d * (q - 16)
func decodeQ5_0(dst []float32, b []byte) {
	var q [32]byte
	unpack(q[:], b[6:], 4, 16, 0)
	unpack(q[:], b[2:], 1, 1, 4)
	scaleCodes(dst, q[:], half(b), 16)
}

// | d | m | 4 bytes of fifth bits | 16 bytes of nibbles |, w = d*q + m
func decodeQ5_1(dst []float32, b []byte) {
	var q [32]byte
	unpack(q[:], b[8:], 4, 16, 0)
	unpack(q[:], b[4:], 1, 1, 4)
	scaleCodes(dst, q[:], half(b), 0)
	Add.constant(dst, half(b[2:]))
}

// | d | 32 int8 |, w = d*q
func decodeQ8_0(dst []float32, b []byte) { scaleInt8(dst, b[2:], half(b)) }

// | d | an unused sum | 32 int8 |, w = d*q
func decodeQ8_1(dst []float32, b []byte) { scaleInt8(dst, b[4:], half(b)) }

// | d as float32 | 256 int8 | 16 unused sums |, w = d*q
func decodeQ8K(dst []float32, b []byte) { scaleInt8(dst, b[4:], f32(b)) }

func scaleInt8(dst []float32, codes []byte, d float32) {
	for i, q := range codes[:len(dst)] {
		dst[i] = d * float32(int8(q))
	}
}

// | 32, then 16 bytes of five trits | 4 bytes of four trits | d |, w = d * (trit - 1)
// A byte is a fraction of 256 whose base-3 digits are the trits.
func decodeTQ1_0(dst []float32, b []byte) {
	d := half(b[52:])
	for _, part := range [...]struct{ bytes, trits int }{{32, 5}, {16, 5}, {4, 4}} {
		power := byte(1)
		for range part.trits {
			for j, fraction := range b[:part.bytes] {
				dst[j] = d * float32(int(fraction*power)*3>>8-1)
			}
			dst, power = dst[part.bytes:], power*3
		}
		b = b[part.bytes:]
	}
}

// | 64 bytes of 2-bit codes | d |, w = d * (q - 1)
func decodeTQ2_0(dst []float32, b []byte) {
	var q [256]byte
	unpack(q[:], b, 2, 32, 0)
	scaleCodes(dst, q[:], half(b[64:]), 1)
}
