package kernel

import "math/bits"

// ggml's types that take each row of 4 or 8 weights from a grid, then apply a
// scale and signs. In the layouts, d is float16 and s an integer scale.
var (
	IQ1S   = &Block{256, 50, decodeIQ1S, iq1SRoutine, address(iq1Grid)}
	IQ1M   = &Block{256, 56, decodeIQ1M, iq1MRoutine, address(iq1Grid)}
	IQ2XXS = &Block{256, 66, decodeIQ2XXS, iq2XXSRoutine, address(iq2XXSGrid)}
	IQ2XS  = &Block{256, 74, decodeIQ2XS, iq2XSRoutine, address(iq2XSGrid)}
	IQ2S   = &Block{256, 82, decodeIQ2S, iq2SRoutine, address(iq2SGrid)}
	IQ3XXS = &Block{256, 98, decodeIQ3XXS, iq3XXSRoutine, address(iq3XXSGrid)}
	IQ3S   = &Block{256, 110, decodeIQ3S, iq3SRoutine, address(iq3SGrid)}
)

// item is number k in an array of width-bit items, low bits first.
func item(src []byte, width, k int) int { return int(src[k*width/8]>>(k*width%8)) & (1<<width - 1) }

// evenSigns completes seven sign bits with an eighth that makes their count even.
func evenSigns(seven int) byte { return byte(seven&127 | bits.OnesCount8(byte(seven&127))<<7) }

// signedRow writes scale * row, negated where signs has a bit.
func signedRow(dst []float32, row []int8, scale float32, signs byte) {
	for j, v := range row {
		dst[j] = scale * float32(v) * float32(1-2*int(signs>>j&1))
	}
}

// shiftedRow writes scale * (row + 1/8), or - 1/8 when down is 1.
func shiftedRow(dst []float32, row int, scale float32, down int) {
	delta := 0.125 * float32(1-2*down)
	for j, v := range iq1Grid[8*row:][:8] {
		dst[j] = scale * (float32(v) + delta)
	}
}

// | d | 32 rows | 8 words: four times 3 high row bits, 3 bits of s, the shift |, scale = d * (2s+1)
func decodeIQ1S(dst []float32, b []byte) {
	d := half(b)
	for r := range 32 {
		word := int(u16(b[34+r/4*2:]))
		shiftedRow(dst[8*r:], int(b[2+r])|word>>(r%4*3)&7<<8, d*float32(word>>12&7*2+1), word>>15)
	}
}

// | 32 rows | 32 nibbles: 3 high row bits, the shift | 4 words: four 3-bit s, a nibble of d |
func decodeIQ1M(dst []float32, b []byte) {
	d := fromHalf(uint16(b[49]>>4) | uint16(b[51]>>4)<<4 | uint16(b[53]>>4)<<8 | uint16(b[55]>>4)<<12)
	for r := range 32 {
		nibble, s := item(b[32:], 4, r), u16(b[48+r/8*2:])>>(r/2%4*3)&7
		shiftedRow(dst[8*r:], int(b[r])|nibble&7<<8, d*float32(2*s+1), nibble>>3)
	}
}

// | d | 8 times: 4 rows, then a word of four 7-bit signs and s |, scale = d * (s+1/2) / 4
func decodeIQ2XXS(dst []float32, b []byte) {
	d := half(b)
	for r := range 32 {
		group := b[2+r/4*8:]
		word, row := u32(group[4:]), int(group[r%4])
		signedRow(dst[8*r:], iq2XXSGrid[8*row:][:8], d*(0.5+float32(word>>28))*0.25, evenSigns(int(word>>(r%4*7))))
	}
}

// | d | 32 words: a 9-bit row, 7 signs | 16 nibbles of s |, scale = d * (s+1/2) / 4
func decodeIQ2XS(dst []float32, b []byte) {
	d := half(b)
	for r := range 32 {
		word := int(u16(b[2+2*r:]))
		signedRow(dst[8*r:], iq2XSGrid[word&511*8:][:8], d*(0.5+float32(item(b[66:], 4, r/2)))*0.25, evenSigns(word>>9))
	}
}

// | d | 32 rows | 32 bytes of signs | 2 high bits a row | 16 nibbles of s |, scale = d * (s+1/2) / 4
func decodeIQ2S(dst []float32, b []byte) {
	d := half(b)
	for r := range 32 {
		row := int(b[2+r]) | item(b[66:], 2, r)<<8
		signedRow(dst[8*r:], iq2SGrid[8*row:][:8], d*(0.5+float32(item(b[74:], 4, r/2)))*0.25, b[34+r])
	}
}

// | d | 64 rows | 8 words of four 7-bit signs and s |, scale = d * (s+1/2) / 2
func decodeIQ3XXS(dst []float32, b []byte) {
	d := half(b)
	for r := range 64 {
		word := u32(b[66+r/8*4:])
		signs := evenSigns(int(word>>(r/2%4*7))) >> (r % 2 * 4)
		signedRow(dst[4*r:], iq3XXSGrid[4*int(b[2+r]):][:4], d*(0.5+float32(word>>28))*0.5, signs)
	}
}

// | d | 64 rows | a high bit a row | 32 bytes of signs | 8 nibbles of s |, scale = d * (2s+1)
func decodeIQ3S(dst []float32, b []byte) {
	d := half(b)
	for r := range 64 {
		row := int(b[2+r]) | item(b[66:], 1, r)<<8
		signedRow(dst[4*r:], iq3SGrid[4*row:][:4], d*float32(2*item(b[106:], 4, r/8)+1), byte(item(b[74:], 4, r)))
	}
}
