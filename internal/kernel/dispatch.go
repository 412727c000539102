// Package kernel holds the loops that touch every weight.
//
// Each has a portable form, which is its definition, and most have vector forms
// written by ./gen. Assembly cannot be preempted, so callers pass a tile at a time.
package kernel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"
)

//go:generate go run ./gen

type routineID int

// A routine is a vector loop that takes stepValues values at a time.
type routine struct {
	run        func(dst, src, table unsafe.Pointer, steps, repeat int)
	stepValues int
}

type routineSet [routineCount]routine

type level struct {
	name     string
	routines *routineSet
}

// levelNames is ordered by vector width.
var levelNames = []string{"scalar", "neon", "avx2", "avx512"}

var (
	supported      = append([]level{{"scalar", new(routineSet)}}, vectorLevels()...)
	active, capErr = choose(os.Getenv("GGUFS_SIMD"))
)

// choose returns the widest supported level that is within the cap.
func choose(limit string) (level, error) {
	best := supported[len(supported)-1]
	if limit == "" {
		return best, nil
	}
	rank := slices.Index(levelNames, strings.ToLower(limit))
	if rank < 0 {
		return best, fmt.Errorf("GGUFS_SIMD is %q; use one of %s", limit, strings.Join(levelNames, ", "))
	}
	for _, l := range supported {
		if slices.Index(levelNames, l.name) <= rank {
			best = l
		}
	}
	return best, nil
}

// Level names the instruction set in use.
func Level() string { return active.name }

// CheckEnvironment reports a GGUFS_SIMD that names no instruction set.
func CheckEnvironment() error { return capErr }

// vectorize runs a routine on as many of count values as fill whole steps, and returns
// how many that was. The caller has checked that the slices are long enough.
func vectorize[D, S any](id routineID, dst []D, src []S, table unsafe.Pointer, count int) int {
	r := &active.routines[id]
	if r.run == nil || count < r.stepValues {
		return 0
	}
	steps := count / r.stepValues
	r.run(address(dst), address(src), table, steps, 1)
	return steps * r.stepValues
}

func address[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// Bytes is the memory of values, which is their little-endian encoding.
func Bytes(values []float32) []byte { return unsafe.Slice((*byte)(address(values)), 4*len(values)) }

// Floats is the reverse of Bytes.
func Floats(data []byte) []float32 { return unsafe.Slice((*float32)(address(data)), len(data)/4) }
