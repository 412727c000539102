package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestTextHasPrintfsDigits(t *testing.T) {
	values, rng := []float32{0, float32(math.Copysign(0, -1)), math.MaxFloat32}, rand.New(rand.NewPCG(1, 2))
	for e := -45; e <= 38; e++ {
		power := float32(math.Pow10(e))
		values = append(values, power, math.Nextafter32(power, 0), math.Nextafter32(power, math.MaxFloat32))
	}
	for range 50_000 {
		// Short fractions make exact ties.
		bits := rng.Uint32N(infinityBits) &^ (1<<rng.IntN(24) - 1)
		values = append(values, math.Float32frombits(bits|rng.Uint32()&^magnitudeBits))
	}
	text := make([]byte, TextBytes*len(values))
	ToText(text, values)
	for i, v := range values {
		if got, want := string(text[TextBytes*i:][:TextBytes]), fmt.Sprintf("%15.8e\t", float64(v)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkText(b *testing.B) {
	values, text := make([]float32, 1<<12), make([]byte, TextBytes<<12)
	for i := range values {
		values[i] = float32(0.02 * rand.NormFloat64())
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		ToText(text, values)
	}
}

func TestTextSpellsNonFiniteValuesAsCDoes(t *testing.T) {
	for bits, word := range map[uint32]string{0x7f800000: "inf", 0xff800000: "-inf", 0x7fc00000: "nan", 0xffc00001: "-nan"} {
		text := make([]byte, TextBytes)
		if ToText(text, []float32{math.Float32frombits(bits)}); string(text) != fmt.Sprintf("%15s\t", word) {
			t.Errorf("%#x is %q", bits, text)
		}
	}
}
