package main

import (
	"fmt"
	"strings"
)

// neon is arm64's vector unit. V28 to V31 hold the lookup table.
type neon struct{}

func (neon) name() string   { return "NEON" }
func (neon) arch() string   { return "arm64" }
func (neon) lanes() int     { return 4 }
func (neon) registers() int { return 28 }

var neonPointers = [...]string{dst: "R0", src: "R1", table: "R2", scratch: "R5"}

// Instructions that Go's assembler lacks, with their encodings from the Arm
// Architecture Reference Manual. Operands are register numbers, the result last.
var neonMacros = []struct {
	name     string
	encoding uint32
	binary   bool
}{
	{"FADD_4S", 0x4e20d400, true}, {"FSUB_4S", 0x4ea0d400, true}, {"FMUL_4S", 0x6e20dc00, true},
	{"FMIN_4S", 0x4ea0f400, true}, {"FMAX_4S", 0x4e20f400, true},
	{"FADD_2D", 0x4e60d400, true}, {"FSUB_2D", 0x4ee0d400, true}, {"FMUL_2D", 0x6e60dc00, true},
	{"ADD_4S", 0x4ea08400, true}, {"SUB_4S", 0x6ea08400, true}, {"MUL_4S", 0x4ea09c00, true},
	{"SMIN_4S", 0x4ea06c00, true}, {"SMAX_4S", 0x4ea06400, true}, {"USHL_4S", 0x6ea04400, true},
	{"CMEQ_4S", 0x6ea08c00, true}, {"CMGT_4S", 0x4ea03400, true},
	{"SCVTF_4S", 0x4e21d800, false}, {"FCVTL_4S", 0x0e217800, false}, {"FCVTN_4H", 0x0e216800, false},
	{"FCVTL_2D", 0x0e617800, false}, {"FCVTL2_2D", 0x4e617800, false},
	{"XTN_4H", 0x0e612800, false}, {"XTN_8B", 0x0e212800, false},
	{"SXTL_8H", 0x0f08a400, false}, {"SXTL_4S", 0x0f10a400, false},
}

func (neon) preamble() string {
	var text strings.Builder
	for _, m := range neonMacros {
		fmt.Fprintf(&text, "\n#define %s(%sn, d) WORD $(0x%08x | %s(n)<<5 | (d))",
			m.name, pick(m.binary, "m, ", ""), m.encoding, pick(m.binary, "(m)<<16 | ", ""))
	}
	return text.String() + "\n"
}

// In these forms {d} is the result and {0} to {3} are the arguments.
var neonForms = map[opcode][]string{
	opShuffle:     {"VTBL V{1}.B16, [V{0}.B16], V{d}.B16"},
	opLookup:      {"VTBL V{0}.B16, [V28.B16, V29.B16, V30.B16, V31.B16], V{d}.B16"},
	opShiftLeft:   {"VSHL ${size}, V{0}.S4, V{d}.S4"},
	opShiftRight:  {"VUSHR ${size}, V{0}.S4, V{d}.S4"},
	opShiftLeftBy: {"USHL_4S({1}, {0}, {d})"},
	opAnd:         {"VAND V{1}.B16, V{0}.B16, V{d}.B16"},
	opOr:          {"VORR V{1}.B16, V{0}.B16, V{d}.B16"},
	opXor:         {"VEOR V{1}.B16, V{0}.B16, V{d}.B16"},
	opAddInt:      {"ADD_4S({1}, {0}, {d})"},
	opSubInt:      {"SUB_4S({1}, {0}, {d})"},
	opMulInt:      {"MUL_4S({1}, {0}, {d})"},
	opMinInt:      {"SMIN_4S({1}, {0}, {d})"},
	opMaxInt:      {"SMAX_4S({1}, {0}, {d})"},
	opIfEqual:     {"CMEQ_4S({1}, {0}, {d})", "VBSL V{3}.B16, V{2}.B16, V{d}.B16"},
	opIfGreater:   {"CMGT_4S({1}, {0}, {d})", "VBSL V{3}.B16, V{2}.B16, V{d}.B16"},
	opFloat:       {"SCVTF_4S({0}, {d})"},
	opAdd:         {"FADD_4S({1}, {0}, {d})"},
	opSub:         {"FSUB_4S({1}, {0}, {d})"},
	opMul:         {"FMUL_4S({1}, {0}, {d})"},
	opMin:         {"FMIN_4S({1}, {0}, {d})"},
	opMax:         {"FMAX_4S({1}, {0}, {d})"},
	opPack16:      {"XTN_4H({0}, {d})"},
	opPack8:       {"XTN_4H({0}, {d})", "XTN_8B({d}, {d})"},
	opFromHalves:  {"FCVTL_4S({0}, {d})"},
	opToHalves:    {"FCVTN_4H({0}, {d})"},
	opLowDoubles:  {"FCVTL_2D({0}, {d})"},
	opHighDoubles: {"FCVTL2_2D({0}, {d})"},
	opAddDouble:   {"FADD_2D({1}, {0}, {d})"},
	opSubDouble:   {"FSUB_2D({1}, {0}, {d})"},
	opMulDouble:   {"FMUL_2D({1}, {0}, {d})"},
}

func (t neon) print(w *listing, r routine, p *program) {
	w.line("MOVD dst+0(FP), R0")
	w.line("MOVD src+8(FP), R1")
	w.line("MOVD table+16(FP), R2")
	w.line("MOVD steps+24(FP), R3")
	w.line("MOVD $pool<>(SB), R4")
	if p.usesScratch {
		w.line("ADD $16, RSP, R5")
	}
	if p.usesLookup {
		w.line("VLD1 (R2), [V28.B16, V29.B16, V30.B16, V31.B16]")
	}
	for _, ins := range p.setup {
		t.instruction(w, ins)
	}
	if r.grouped {
		w.label("group")
		w.line("MOVD repeat+32(FP), R7")
	}
	w.label("step")
	for _, ins := range p.body {
		t.instruction(w, ins)
	}
	w.line("ADD $%d, R0", r.dstBytes)
	if r.grouped {
		w.line("SUBS $1, R7")
		w.line("BNE step")
	}
	w.line("ADD $%d, R1", r.srcBytes)
	w.line("SUBS $1, R3")
	w.line("BNE %s", pick(r.grouped, "group", "step"))
	w.line("RET")
}

func (t neon) instruction(w *listing, ins instruction) {
	if ins.op <= opStore {
		t.memory(w, ins)
		return
	}
	form, ok := neonForms[ins.op]
	if !ok {
		panic(fmt.Sprint("no NEON form of operation ", ins.op))
	}
	operands := []string{"{d}", fmt.Sprint(ins.out), "{size}", fmt.Sprint(ins.size)}
	for n, register := range ins.in {
		operands = append(operands, fmt.Sprintf("{%d}", n), fmt.Sprint(register))
	}
	for _, line := range form {
		w.line("%s", strings.NewReplacer(operands...).Replace(line))
	}
}

func (neon) memory(w *listing, ins instruction) {
	if ins.op == opConstant {
		w.line("FMOVQ %d(R4), F%d", w.constant(ins.words), ins.out)
		return
	}
	moves := map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}
	at := fmt.Sprintf("%d(%s)", ins.offsets[0], neonPointers[ins.base])
	switch ins.op {
	case opLoad:
		w.line("%s %s, F%d", moves[ins.size], at, ins.out)
	case opStore:
		w.line("%s F%d, %s", moves[ins.size], ins.in[0], at)
	case opSplat:
		if ins.size > 4 { // Only a shuffle follows, and it reads the low bytes.
			w.line("%s %s, F%d", moves[ins.size], at, ins.out)
			return
		}
		w.line("ADD $%d, %s, R6", ins.offsets[0], neonPointers[ins.base])
		w.line("VLD1R (R6), [V%d.%s]", ins.out, pick(ins.size == 2, "H8", "S4"))
	case opWiden:
		w.line("%s %s, F%d", moves[4*ins.size], at, ins.out)
		if ins.size == 1 {
			w.line("VUXTL V%d.B8, V%[1]d.H8", ins.out)
		}
		w.line("VUXTL V%d.H4, V%[1]d.S4", ins.out)
	case opScaleTable:
		w.line("MOVBU %s, R6", at)
		w.line("ADD R6<<2, R2, R6")
		w.line("ADD $64, R6")
		w.line("VLD1R (R6), [V%d.S4]", ins.out)
	case opGridRows, opWidenInt8:
		if ins.op == opGridRows {
			w.line("MOVWU %s, R6", at)
			at = "(R2)(R6)"
		}
		w.line("FMOVS %s, F%d", at, ins.out)
		w.line("SXTL_8H(%d, %[1]d)", ins.out)
		w.line("SXTL_4S(%d, %[1]d)", ins.out)
	default:
		panic(fmt.Sprint("no NEON form of operation ", ins.op))
	}
}
