package kernel

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"sync"
)

// TextBytes is the width of a value in text: C's %15.8e, then a tab.
const TextBytes = 16

// A decade turns the values of one binade that share a decimal exponent into nine digits.
type decade struct {
	// scale is the worth of a significand's last place, in 2^-56ths of the last digit.
	scale uint64
	// doubt is how far below a tie the product may fall and be wrong, as scale was rounded down.
	doubt  uint64
	suffix uint64 // "e-05\t", in its place in the second half of the text
}

// A binade spans at most two decades. The second begins at the value whose bits are start.
type binade struct {
	start   uint32
	decades [2]decade
}

func suffix(decimal int) uint64 {
	return binary.LittleEndian.Uint64(fmt.Appendf(make([]byte, 3), "e%+03d\t", decimal))
}

// power is 2^binary * 10^decimal, rounded down, and whether that is exact.
func power(binary, decimal int) (uint64, bool) {
	part := func(binary, decimal int) *big.Int {
		n := big.NewInt(10)
		return n.Lsh(n.Exp(n, big.NewInt(int64(max(decimal, 0))), nil), uint(max(binary, 0)))
	}
	whole, rest := new(big.Int).QuoRem(part(binary, decimal), part(-binary, -decimal), new(big.Int))
	return whole.Uint64(), rest.Sign() == 0
}

var binades = sync.OnceValue(func() *[256]binade {
	table, spelled := new([256]binade), decade{doubt: math.MaxUint64}
	table[0], table[255] = binade{1, [2]decade{{suffix: suffix(0)}, spelled}}, binade{0, [2]decade{spelled, spelled}}
	for exponent := 1; exponent < 255; exponent++ {
		b, decimal := &table[exponent], int(math.Floor(float64(exponent-127)*math.Log10(2)))
		significand, exact := power(150-exponent, decimal+1)
		if !exact {
			significand++
		}
		b.start = uint32(exponent-1)<<23 + uint32(min(significand, 1<<24))
		for i := range b.decades {
			d := &b.decades[i]
			if d.scale, exact = power(exponent-150+56, 8-decimal-i); !exact {
				d.doubt = 1 << 32
			}
			d.suffix = suffix(decimal + i)
		}
	}
	return table
})

// ToText writes each value in TextBytes bytes, with the digits that C's printf gives.
func ToText(dst []byte, src []float32) {
	const half = 1 << 63
	table := binades()
	for i, v := range src {
		text, word := (*[TextBytes]byte)(dst[TextBytes*i:]), math.Float32bits(v)
		b := &table[uint8(word>>23)]
		d := &b.decades[(b.start-1-word&magnitudeBits)>>31]
		digits, fraction := bits.Mul64(uint64(word<<8|1<<31), d.scale)
		_, up := bits.Add64(fraction, half-1+digits&1, 0) // to nearest even
		if digits += up; half-fraction < d.doubt || digits >= 1e9 {
			spell(text[:], v)
			continue
		}
		millions, thousands := uint32(digits)/1e6, uint32(digits)/1e3
		first, second, third := triples[millions%1024], triples[(thousands-1e3*millions)%1024], triples[(uint32(digits)-1e3*thousands)%1024]
		sign := uint64(' ' + ('-'-' ')*(word>>31))
		binary.LittleEndian.PutUint64(text[:], sign|first&0xff<<8|'.'<<16|first>>8<<24|second<<40)
		binary.LittleEndian.PutUint64(text[8:], third|d.suffix)
	}
}

// triples spells 000 to 999, first digit in the lowest byte. Its length spares a bounds check.
var triples = func() (table [1024]uint64) {
	for n := range uint64(1000) {
		table[n] = 0x303030 + n/100 + n/10%10<<8 + n%10<<16
	}
	return table
}()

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
