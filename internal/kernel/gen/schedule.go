package main

import (
	"cmp"
	"slices"
)

// An instruction is an expression with registers for its result and arguments.
// The result never shares a register with an argument.
type instruction struct {
	*expr
	out int
	in  []int
}

// A program is a routine's set-up and loop body.
type program struct {
	setup, body []instruction
	usesLookup  bool
	usesScratch bool
}

// schedule keeps as much in registers as fits: first values that later stores use
// again, then constants. The rest is computed or loaded anew.
func schedule(b *builder, registers int) *program {
	for reach := 8; reach >= 0; reach-- {
		for kept := registers - 4; kept >= min(reach, 4); kept-- {
			steps := flatten(b.stores, reach, commonConstants(b.stores, kept))
			if p, ok := allocate(steps, registers); ok {
				p.usesLookup, p.usesScratch = b.usesLookup, b.scratchBytes > 0
				return p
			}
		}
	}
	panic(b.name + ": out of registers")
}

// commonConstants returns up to n constants, most used first.
func commonConstants(stores []*expr, n int) (constants []*expr) {
	uses := map[*expr]int{}
	var visit func(e *expr)
	visit = func(e *expr) {
		if uses[e]++; uses[e] > 1 {
			return
		}
		if e.op == opConstant {
			constants = append(constants, e)
		}
		for _, arg := range e.args {
			visit(arg)
		}
	}
	for _, s := range stores {
		visit(s)
	}
	slices.SortStableFunc(constants, func(x, y *expr) int { return cmp.Compare(uses[y], uses[x]) })
	return constants[:min(n, len(constants))]
}

// A step is one evaluation of an expression; args are indexes of earlier steps.
type step struct {
	*expr
	args    []int
	inSetup bool
}

// flatten orders the work. A value is reused if one of the last reach stores needed it.
func flatten(stores []*expr, reach int, kept []*expr) (steps []step) {
	latest, neededBy := map[*expr]int{}, map[*expr]int{}
	for _, e := range kept {
		latest[e] = len(steps)
		steps = append(steps, step{expr: e, inSetup: true})
	}
	var evaluate func(e *expr, store int) int
	evaluate = func(e *expr, store int) int {
		at, seen := latest[e]
		recent := store-neededBy[e] <= reach && e.op != opConstant
		if !seen || !recent && !steps[at].inSetup {
			var args []int
			for _, arg := range e.args {
				args = append(args, evaluate(arg, store))
			}
			latest[e] = len(steps)
			steps = append(steps, step{expr: e, args: args})
		}
		neededBy[e] = store
		return latest[e]
	}
	for n, s := range stores {
		evaluate(s, n)
	}
	return steps
}

func allocate(steps []step, registers int) (*program, bool) {
	lastUse := make([]int, len(steps))
	for at, s := range steps {
		for _, arg := range s.args {
			lastUse[arg] = at
		}
	}
	p, busy, held := new(program), make([]bool, registers), make([]int, len(steps))
	for at, s := range steps {
		ins := instruction{expr: s.expr}
		if s.op != opStore {
			if ins.out = slices.Index(busy, false); ins.out < 0 {
				return nil, false
			}
			busy[ins.out], held[at] = true, ins.out
		}
		for _, arg := range s.args {
			ins.in = append(ins.in, held[arg])
			if lastUse[arg] == at && !steps[arg].inSetup {
				busy[held[arg]] = false
			}
		}
		if s.inSetup {
			p.setup = append(p.setup, ins)
		} else {
			p.body = append(p.body, ins)
		}
	}
	return p, true
}
