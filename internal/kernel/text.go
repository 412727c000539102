package kernel

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"sync"
)

// TextBytes is the width of a value in text: C's %15.8e, then a tab.
const TextBytes = 16

// Decimal exponents of float32 run from -45 to 38.
const leastExponent, exponents = -46, 86

// A decade scales the values from its start to the next decade's to nine digits.
type decade struct {
	start, scale float64
	suffix       uint64 // "e-05\t", in its place in the second half of the text
}

var decades = sync.OnceValue(func() *[exponents]decade {
	table := new([exponents]decade)
	for i := range table {
		e := i + leastExponent
		table[i] = decade{math.Pow10(e), math.Pow10(8 - e), binary.LittleEndian.Uint64(fmt.Appendf(make([]byte, 3), "e%+03d\t", e))}
	}
	return table
})

// ToText writes each value in TextBytes bytes, with the digits that C's printf gives.
func ToText(dst []byte, src []float32) {
	table := decades()
	for i, v := range src {
		text, size := dst[TextBytes*i:][:TextBytes], math.Abs(float64(v))
		sign := uint64(' ' + ('-'-' ')*(math.Float32bits(v)>>31))
		if math.Float32bits(v)&magnitudeBits >= infinityBits {
			spell(text, v)
			continue
		}
		// 1233/4096 is a little under log10(2), so this is the decade or the one before.
		at := (int(math.Float64bits(size)>>52)-1023)*1233>>12 - leastExponent
		if size == 0 {
			at = -leastExponent
		}
		step := 0
		if size >= table[at+1].start {
			step = 1
		}
		at += step
		scaled := float64(size * table[at].scale)
		rounded := scaled + 0x1p52 - 0x1p52
		// The product is exact from 1e-4 to 1e9. Elsewhere a near tie needs exact arithmetic.
		if exact := uint(at+leastExponent+4) <= 12; rounded >= 1e9 || !exact && math.Abs(scaled-rounded) > 0.4999 {
			spell(text, v)
			continue
		}
		digits := uint64(int64(rounded))
		rest := eightDigits(digits % 1e8)
		binary.LittleEndian.PutUint64(text, sign|('0'+digits/1e8)<<8|'.'<<16|rest<<24)
		binary.LittleEndian.PutUint64(text[8:], rest>>40|table[at].suffix)
	}
}

// eightDigits spells n, first digit in the lowest byte, by halving all its pieces at once.
func eightDigits(n uint64) uint64 {
	n = n/1e4 | n%1e4<<32
	high := n * 10486 >> 20 & 0x7f_0000007f
	n = high | (n-100*high)<<16
	high = n * 103 >> 10 & 0x000f_000f_000f_000f
	return high | (n-10*high)<<8 | 0x30303030_30303030
}

func spell(text []byte, v float32) {
	var room [TextBytes]byte
	word := room[:0]
	if math.Signbit(float64(v)) {
		word = append(word, '-')
	}
	switch size := math.Abs(float64(v)); {
	case math.IsNaN(size):
		word = append(word, "nan"...)
	case math.IsInf(size, 0):
		word = append(word, "inf"...)
	default:
		word = strconv.AppendFloat(word, size, 'e', 8, 64)
	}
	copy(text, "               \t")
	copy(text[TextBytes-1-len(word):], word)
}
