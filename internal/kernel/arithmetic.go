package kernel

// An Operation combines values with operands in place, rounding once.
type Operation int

// The operations. Divide is only used on scales, and has no vector form.
const (
	Multiply Operation = iota
	Add
	Subtract
	Divide
)

var (
	groupRoutines = [...]routineID{multiplyGroupsRoutine, addGroupsRoutine, subtractGroupsRoutine, noRoutine}
	pairRoutines  = [...]routineID{multiplyPairsRoutine, addPairsRoutine, subtractPairsRoutine, noRoutine}
)

// Apply combines dst[i] with operands[i/group]. The last group may be short.
func (op Operation) Apply(dst, operands []float32, group int) {
	if group == 1 {
		done := vectorize(pairRoutines[op], dst, operands[:len(dst)], nil, len(dst))
		dst, operands = dst[done:], operands[done:]
	}
	r := &active.routines[groupRoutines[op]]
	if whole := len(dst) / group; r.run != nil && whole > 0 && group%r.stepValues == 0 {
		r.run(address(dst), address(operands[:whole]), nil, whole, group/r.stepValues)
		dst, operands = dst[whole*group:], operands[whole:]
	}
	for ; len(dst) > 0; operands = operands[1:] {
		n, done := min(group, len(dst)), 0
		if r.run != nil && n >= r.stepValues {
			r.run(address(dst), address(operands[:1]), nil, 1, n/r.stepValues)
			done = n - n%r.stepValues
		}
		op.constant(dst[done:n], operands[0])
		dst = dst[n:]
	}
}

func (op Operation) constant(dst []float32, operand float32) {
	for i, v := range dst {
		switch op {
		case Multiply:
			dst[i] = v * operand
		case Add:
			dst[i] = v + operand
		case Subtract:
			dst[i] = v - operand
		case Divide:
			dst[i] = v / operand
		}
	}
}
