package main

import "fmt"

// x86 is AVX2, or AVX-512 when wide. Registers past the scheduler's hold a
// temporary and then the lookup table.
type x86 struct{ wide bool }

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (t x86) name() string   { return pick(t.wide, "AVX512", "AVX2") }
func (x86) arch() string     { return "amd64" }
func (t x86) lanes() int     { return pick(t.wide, 16, 8) }
func (t x86) registers() int { return pick(t.wide, 30, 13) }
func (x86) preamble() string { return "" }

var x86Pointers = [...]string{dst: "DI", src: "SI", table: "BX", scratch: "R8"}

// The AVX2 and AVX-512 spellings of operations with two arguments.
var x86Binary = map[opcode][2]string{
	opAnd: {"VPAND", "VPANDD"}, opOr: {"VPOR", "VPORD"}, opXor: {"VPXOR", "VPXORD"},
	opAddInt: {"VPADDD"}, opSubInt: {"VPSUBD"}, opMulInt: {"VPMULLW"},
	opMinInt: {"VPMINSD"}, opMaxInt: {"VPMAXSD"},
	opShiftLeftBy: {"VPSLLVD"}, opShuffle: {"VPSHUFB"},
	opAdd: {"VADDPS"}, opSub: {"VSUBPS"}, opMul: {"VMULPS"}, opMin: {"VMINPS"}, opMax: {"VMAXPS"},
	opAddDouble: {"VADDPD"}, opSubDouble: {"VSUBPD"}, opMulDouble: {"VMULPD"},
}

// sized names the smallest part of register n that holds size bytes.
func sized(n, size int) string {
	return fmt.Sprint(pick(size > 32, "Z", pick(size > 16, "Y", "X")), n)
}

func (t x86) full(n int) string { return sized(n, 4*t.lanes()) }
func (t x86) half(n int) string { return sized(n, 2*t.lanes()) }

func (t x86) print(w *listing, r routine, p *program) {
	w.line("MOVQ dst+0(FP), DI")
	w.line("MOVQ src+8(FP), SI")
	w.line("MOVQ table+16(FP), BX")
	w.line("MOVQ steps+24(FP), CX")
	if p.usesScratch {
		w.line("LEAQ 63(SP), R8")
		w.line("ANDQ $-64, R8")
	}
	for part := 0; p.usesLookup && part < 16/t.lanes(); part++ {
		w.line("VMOVUPS %d(BX), %s", 32*part, t.full(t.registers()+1+part))
	}
	for _, ins := range p.setup {
		t.instruction(w, ins)
	}
	if r.grouped {
		w.label("group")
		w.line("MOVQ repeat+32(FP), DX")
	} else {
		w.line("PCALIGN $32")
	}
	w.label("step")
	for line := 0; r.memoryBound && line < r.dstBytes; line += 64 {
		w.line("PREFETCHT0 %d(DI)", 2048+line)
	}
	for _, ins := range p.body {
		t.instruction(w, ins)
	}
	w.line("ADDQ $%d, DI", r.dstBytes)
	if r.grouped {
		w.line("DECQ DX")
		w.line("JNZ step")
	}
	w.line("ADDQ $%d, SI", r.srcBytes)
	w.line("DECQ CX")
	w.line("JNZ %s", pick(r.grouped, "group", "step"))
	w.line("VZEROUPPER")
	w.line("RET")
}

func (t x86) instruction(w *listing, ins instruction) {
	if ins.op <= opStore {
		t.memory(w, ins)
		return
	}
	out, x, temp := t.full(ins.out), t.full(ins.in[0]), t.registers()
	if names, ok := x86Binary[ins.op]; ok {
		w.line("%s %s, %s, %s", pick(t.wide && names[1] != "", names[1], names[0]), t.full(ins.in[1]), x, out)
		return
	}
	switch ins.op {
	case opShiftLeft, opShiftRight:
		w.line("%s $%d, %s, %s", pick(ins.op == opShiftLeft, "VPSLLD", "VPSRLD"), ins.size, x, out)
	case opPermute:
		w.line("VPERMD %s, %s, %s", x, t.full(ins.in[1]), out)
	case opLookup:
		w.line("VPERMPS %s, %s, %s", t.full(temp+1), x, out)
		if !t.wide { // Bit 3 chooses between the halves; x may be needed again, so it is put back.
			w.line("VPERMPS Y%d, %s, Y%d", temp+2, x, temp)
			w.line("VPSLLD $28, %s, %[1]s", x)
			w.line("VBLENDVPS %s, Y%d, %s, %[3]s", x, temp, out)
			w.line("VPSRLD $28, %s, %[1]s", x)
		}
	case opIfEqual, opIfGreater:
		mask := pick(t.wide, "K1", out)
		w.line("%s %s, %s, %s", pick(ins.op == opIfEqual, "VPCMPEQD", "VPCMPGTD"), t.full(ins.in[1]), x, mask)
		w.line(pick(t.wide, "VPBLENDMD %[2]s, %[3]s, %[1]s, %[4]s", "VBLENDVPS %s, %s, %s, %s"),
			mask, t.full(ins.in[2]), t.full(ins.in[3]), out)
	case opFloat:
		w.line("VCVTDQ2PS %s, %s", x, out)
	case opPack16, opPack8:
		t.pack(w, ins)
	case opFromHalves:
		w.line("VCVTPH2PS %s, %s", t.half(ins.in[0]), out)
	case opToHalves:
		w.line("VCVTPS2PH $0, %s, %s", x, t.half(ins.out))
	case opLowDoubles:
		w.line("VCVTPS2PD %s, %s", t.half(ins.in[0]), out)
	case opHighDoubles:
		w.line("%s $1, %s, %s", pick(t.wide, "VEXTRACTF64X4", "VEXTRACTF128"), x, t.half(ins.out))
		w.line("VCVTPS2PD %s, %s", t.half(ins.out), out)
	default:
		panic(fmt.Sprint("no x86 form of operation ", ins.op))
	}
}

func (t x86) pack(w *listing, ins instruction) {
	if t.wide {
		w.line(pick(ins.op == opPack16, "VPMOVDW Z%d, Y%d", "VPMOVDB Z%d, X%d"), ins.in[0], ins.out)
		return
	}
	w.line("VEXTRACTI128 $1, Y%d, X%d", ins.in[0], ins.out)
	w.line("VPACKUSDW X%d, X%d, X%[1]d", ins.out, ins.in[0])
	if ins.op == opPack8 {
		w.line("VPACKUSWB X%d, X%[1]d, X%[1]d", ins.out)
	}
}

func (t x86) memory(w *listing, ins instruction) {
	out := t.full(ins.out)
	at := func(n int) string { return fmt.Sprintf("%d(%s)", ins.offsets[n], x86Pointers[ins.base]) }
	switch ins.op {
	case opConstant:
		w.line("VMOVUPS pool<>+%d(SB), %s", w.constant(ins.words), out)
	case opLoad:
		w.line("VMOVUPS %s, %s", at(0), sized(ins.out, ins.size))
	case opStore:
		w.line("%s %s, %s", pick(ins.size == 8, "VMOVQ", "VMOVUPS"), sized(ins.in[0], ins.size), at(0))
	case opSplat, opWindows:
		names := map[int]string{2: "VPBROADCASTW", 4: "VBROADCASTSS", 8: "VBROADCASTSD", 16: pick(t.wide, "VBROADCASTI32X4", "VBROADCASTI128")}
		w.line("%s %s, %s", names[ins.size], at(0), out)
		for quad := 1; quad < len(ins.offsets); quad++ {
			w.line("%s $%d, %s, %s, %[4]s", pick(t.wide, "VINSERTI32X4", "VINSERTI128"), quad, at(quad), out)
		}
	case opWiden:
		w.line("%s %s, %s", pick(ins.size == 1, "VPMOVZXBD", "VPMOVZXWD"), at(0), out)
	case opWidenInt8:
		w.line("VPMOVSXBD %s, %s", at(0), out)
	case opScaleTable:
		w.line("MOVBLZX %s, AX", at(0))
		w.line("VBROADCASTSS 64(BX)(AX*4), %s", out)
	case opGridRows:
		for n := range ins.offsets {
			w.line("MOVL %s, AX", at(n))
			if n == 0 {
				w.line("%s (BX)(AX*1), X%d", pick(ins.size == 8, "VMOVQ", "VMOVD"), ins.out)
			} else {
				w.line("%s $%d, (BX)(AX*1), X%d, X%[3]d", pick(ins.size == 8, "VPINSRQ", "VPINSRD"), n, ins.out)
			}
		}
		w.line("VPMOVSXBD X%d, %s", ins.out, out)
	}
}
