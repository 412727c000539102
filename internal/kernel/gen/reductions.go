package main

// A reduction folds its values into accumulators in the table, one cache line each.
// Their order matches the accumulator structs of package kernel.
func reductionRoutines() []routine {
	return []routine{
		{name: "moments", scalable: true, values: 2, srcBytes: 8, describe: moments},
		{name: "distance", scalable: true, values: 2, srcBytes: 8, dstBytes: 8, describe: distance},
	}
}

// fold combines the terms of all vectors with each other, then with an accumulator.
func (b *builder) fold(accumulator int, op opcode, term func(offset int) *expr) {
	var tree func(vectors []index) *expr
	tree = func(vectors []index) *expr {
		if middle := len(vectors) / 2; middle > 0 {
			return b.do(op, tree(vectors[:middle]), tree(vectors[middle:]))
		}
		return term(4 * vectors[0][0])
	}
	b.store(table, 64*accumulator, 4, b.do(op, tree(b.vectors(b.values)), b.load(table, 64*accumulator)))
}

// sum folds a term that is computed in double precision, half a vector at a time.
func (b *builder) sum(accumulator int, term func(double func(from base) *expr) *expr) {
	b.fold(accumulator, opAddDouble, func(offset int) *expr {
		part := func(op opcode) *expr {
			return term(func(from base) *expr { return b.do(op, b.load(from, offset)) })
		}
		return b.do(opAddDouble, part(opLowDoubles), part(opHighDoubles))
	})
}

func (b *builder) square(v *expr) *expr { return b.do(opMulDouble, v, v) }

// moments reads src. The line after its accumulators holds the pivot, as doubles.
func moments(b *builder) {
	deviation := func(double func(base) *expr) *expr { return b.do(opSubDouble, double(src), b.load(table, 5*64)) }
	b.sum(0, deviation)
	b.sum(1, func(double func(base) *expr) *expr { return b.square(deviation(double)) })
	b.fold(2, opMin, func(offset int) *expr { return b.load(src, offset) })
	b.fold(3, opMax, func(offset int) *expr { return b.load(src, offset) })
	b.fold(4, opAddInt, func(offset int) *expr {
		return b.do(opMinInt, b.and(b.load(src, offset), magnitude), b.integer(1))
	})
}

// distance reads both dst and src.
func distance(b *builder) {
	b.sum(0, func(double func(base) *expr) *expr { return b.square(b.do(opSubDouble, double(dst), double(src))) })
	b.sum(1, func(double func(base) *expr) *expr { return b.square(double(dst)) })
	b.sum(2, func(double func(base) *expr) *expr { return b.square(double(src)) })
	b.sum(3, func(double func(base) *expr) *expr { return b.do(opMulDouble, double(dst), double(src)) })
	b.fold(4, opMax, func(offset int) *expr {
		return b.and(b.do(opSub, b.load(dst, offset), b.load(src, offset)), magnitude)
	})
}
