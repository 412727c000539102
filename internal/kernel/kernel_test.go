package kernel

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

var testTable = [16]float32{-1, 2, float32(math.Copysign(0, -1)), 0.3, 5, 6e-40, 7, 8, -9, 10, 11, 1e30, 13, 14, 15, 0}

var blocks = map[string]*Block{
	"Q1_0": Q1_0, "Q2_0": Q2_0, "Q4_0": Q4_0, "Q4_1": Q4_1, "Q5_0": Q5_0, "Q5_1": Q5_1, "Q8_0": Q8_0, "Q8_1": Q8_1,
	"Q8_K": Q8K, "TQ1_0": TQ1_0, "TQ2_0": TQ2_0, "Q2_K": Q2K, "Q3_K": Q3K, "Q4_K": Q4K, "Q5_K": Q5K, "Q6_K": Q6K,
	"IQ4_NL": IQ4NL, "IQ4_XS": IQ4XS, "MXFP4": MXFP4, "NVFP4": NVFP4, "IQ1_S": IQ1S, "IQ1_M": IQ1M,
	"IQ2_XXS": IQ2XXS, "IQ2_XS": IQ2XS, "IQ2_S": IQ2S, "IQ3_XXS": IQ3XXS, "IQ3_S": IQ3S,
	"F16": F16, "BF16": BF16, "I8": I8, "U8": U8,
	"E4M3": E4M3, "E5M2": E5M2, "E4M3FNUZ": E4M3FNUZ, "E5M2FNUZ": E5M2FNUZ, "E8M0": E8M0,
	"low nibbles": Nibbles(&testTable, false), "high nibbles": Nibbles(&testTable, true),
	"word nibble 0": WordNibble(&testTable, 0), "word nibble 7": WordNibble(&testTable, 7),
	"2 bits": Unsigned(2), "3 bits": Unsigned(3), "4 bits": Unsigned(4), "5 bits": Unsigned(5), "6 bits": Unsigned(6),
}

var encoders = map[string]struct {
	encode func([]byte, []float32)
	format *Block
}{"F16": {ToF16, F16}, "BF16": {ToBF16, BF16}, "E4M3": {ToE4M3, E4M3}, "E5M2": {ToE5M2, E5M2}}

func at(l level, f func()) {
	defer func(old level) { active = old }(active)
	active = l
	f()
}

func eachLevel(t *testing.T, test func(t *testing.T)) {
	for _, l := range supported {
		at(l, func() { t.Run(l.name, test) })
	}
}

// guarded returns random bytes that end, or start, at a page that faults.
func guarded(t testing.TB, rng *rand.Rand, n int) []byte {
	page := os.Getpagesize()
	inner := (n/page + 1) * page
	all, err := unix.Mmap(-1, 0, inner+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		err = unix.Mprotect(all[page:][:inner], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	data := all[page+inner-n:][:n:n]
	if rng.IntN(4) == 0 {
		data = all[page:][:n:n]
	}
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func requireSame(t *testing.T, what string, got, want []float32) {
	t.Helper()
	for i, w := range want {
		if bothNaN := math.IsNaN(float64(w)) && math.IsNaN(float64(got[i])); !bothNaN && math.Float32bits(w) != math.Float32bits(got[i]) {
			t.Fatalf("%s: value %d of %d is %g, want %g", what, i, len(want), got[i], w)
		}
	}
}

func TestVectorDecodersEqualPortable(t *testing.T) {
	eachLevel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for name, b := range blocks {
			for _, count := range []int{0, 1, 2, 3, 16, 31, 32, 64, 65, 128, 128, 64, 1000} {
				src := guarded(t, rng, count*b.Bytes)
				got, want := Floats(guarded(t, rng, 4*count*b.Weights)), make([]float32, count*b.Weights)
				b.Decode(got, src)
				at(supported[0], func() { b.Decode(want, src) })
				requireSame(t, name, got, want)
			}
		}
	})
}

func TestVectorEncodersEqualPortable(t *testing.T) {
	eachLevel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(3, 4))
		for name, e := range encoders {
			for _, count := range []int{0, 1, 63, 64, 64, 65, 200_000} {
				src := Floats(guarded(t, rng, 4*count))
				codes, got, want := guarded(t, rng, count*e.format.Bytes), make([]float32, count), make([]float32, count)
				roundTrip := func(dst []float32) { e.encode(codes, src); e.format.Decode(dst, codes) }
				roundTrip(got)
				at(supported[0], func() { roundTrip(want) })
				requireSame(t, name, got, want)
			}
		}
	})
}

func TestApply(t *testing.T) {
	definitions := map[Operation]func(a, b float32) float32{
		Multiply: func(a, b float32) float32 { return a * b }, Add: func(a, b float32) float32 { return a + b },
		Subtract: func(a, b float32) float32 { return a - b }, Divide: func(a, b float32) float32 { return a / b },
	}
	eachLevel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(5, 6))
		for op, definition := range definitions {
			for _, group := range []int{1, 3, 16, 32, 50, 128, 5000} {
				for _, count := range []int{0, 5, 128, 777} {
					dst, operands := Floats(guarded(t, rng, 4*count)), Floats(guarded(t, rng, 4*((count+group-1)/group)))
					want := make([]float32, count)
					for i, v := range dst {
						want[i] = definition(v, operands[i/group])
					}
					op.Apply(dst, operands, group)
					requireSame(t, fmt.Sprint("operation ", op, ", group ", group), dst, want)
				}
			}
		}
	})
}

func TestReductionsEqualPortable(t *testing.T) {
	eachLevel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(7, 8))
		for _, count := range []int{1, 32, 64, 1001} {
			a, b := Floats(guarded(t, rng, 4*count)), Floats(guarded(t, rng, 4*count))
			for i := range a { // Small integers sum exactly in any order.
				a[i], b[i] = float32(rng.IntN(41)-20), float32(rng.IntN(99)-30)
			}
			moments, distance := Summarize(a, 3), Compare(a, b)
			at(supported[0], func() {
				if want := Summarize(a, 3); moments != want {
					t.Errorf("moments of %d values are %v, want %v", count, moments, want)
				}
				if want := Compare(a, b); distance != want {
					t.Errorf("distance of %d values is %v, want %v", count, distance, want)
				}
			})
		}
	})
}

func TestTranspose(t *testing.T) {
	eachLevel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(9, 10))
		for range 200 {
			rows, columns := 1+rng.IntN(33), 1+rng.IntN(33)
			dstStride, srcStride := rows+rng.IntN(3), columns+rng.IntN(3)
			src, dst := Floats(guarded(t, rng, 4*((rows-1)*srcStride+columns))), Floats(guarded(t, rng, 4*((columns-1)*dstStride+rows)))
			want := slices.Clone(dst)
			for i := range rows * columns {
				want[i%columns*dstStride+i/columns] = src[i/columns*srcStride+i%columns]
			}
			if Transpose(dst, src, rows, columns, dstStride, srcStride); !slices.Equal(Bytes(dst), Bytes(want)) {
				t.Fatalf("%d rows of %d are misplaced", rows, columns)
			}
		}
	})
}

func TestGather(t *testing.T) {
	eachLevel(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(11, 12))
		for _, entries := range []int{1, 16, 17, 64, 112, 1000} {
			for _, count := range []int{0, 3, 128, 5000} {
				table, dst, index := Floats(guarded(t, rng, 4*entries)), Floats(guarded(t, rng, 4*count)), guarded(t, rng, 4*count)
				want := make([]float32, count)
				for i := range want {
					at := rng.IntN(entries)
					binary.LittleEndian.PutUint32(index[4*i:], uint32(at))
					want[i] = table[at]
				}
				Gather(dst, table, index)
				requireSame(t, fmt.Sprint(entries, " entries"), dst, want)
			}
		}
	})
}

func TestLevelCap(t *testing.T) {
	if l, err := choose("scalar"); err != nil || l.name != "scalar" {
		t.Errorf("scalar gave %s, %v", l.name, err)
	}
	if l, _ := choose("avx2"); l.name == "avx512" {
		t.Error("avx2 did not cap the level")
	}
	if _, err := choose("sse9"); err == nil {
		t.Error("an unknown level was accepted")
	}
}

func BenchmarkDecode(b *testing.B) {
	dst := make([]float32, 1<<16)
	for name, block := range blocks {
		src := guarded(b, rand.New(rand.NewPCG(1, 1)), len(dst)/block.Weights*block.Bytes)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(4 * len(dst)))
			for b.Loop() {
				block.Decode(dst, src)
			}
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	src, dst := make([]float32, 1<<14), make([]byte, 1<<15)
	for name, e := range encoders {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(4 * len(src)))
			for b.Loop() {
				e.encode(dst, src)
			}
		})
	}
}
