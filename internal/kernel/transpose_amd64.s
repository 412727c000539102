//go:build !purego

#include "textflag.h"

// Four columns of eight rows, from byte `at` of SI and R10, become four rows at `to`.
// Each register takes row r in its low half and row r+4 in its high half.
#define FOUR_COLUMNS(at, to) \
	VMOVUPS     at(SI), X0                \
	VMOVUPS     at(SI)(BX*1), X1          \
	VMOVUPS     at(SI)(BX*2), X2          \
	VMOVUPS     at(SI)(R8*1), X3          \
	VINSERTF128 $1, at(R10), Y0, Y0       \
	VINSERTF128 $1, at(R10)(BX*1), Y1, Y1 \
	VINSERTF128 $1, at(R10)(BX*2), Y2, Y2 \
	VINSERTF128 $1, at(R10)(R8*1), Y3, Y3 \
	VUNPCKLPS   Y1, Y0, Y4                \
	VUNPCKHPS   Y1, Y0, Y5                \
	VUNPCKLPS   Y3, Y2, Y6                \
	VUNPCKHPS   Y3, Y2, Y7                \
	VUNPCKLPD   Y6, Y4, Y0                \
	VUNPCKHPD   Y6, Y4, Y1                \
	VUNPCKLPD   Y7, Y5, Y2                \
	VUNPCKHPD   Y7, Y5, Y3                \
	VMOVUPS     Y0, (to)                  \
	VMOVUPS     Y1, (to)(DX*1)            \
	VMOVUPS     Y2, (to)(DX*2)            \
	VMOVUPS     Y3, (to)(R9*1)

TEXT ·transposeAVX2(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ squares+16(FP), CX
	MOVQ dstStrideBytes+24(FP), DX
	MOVQ srcStrideBytes+32(FP), BX
	LEAQ (BX)(BX*2), R8
	LEAQ (DX)(DX*2), R9

square:
	LEAQ (SI)(BX*4), R10
	LEAQ (DI)(DX*4), R11
	FOUR_COLUMNS(0, DI)
	FOUR_COLUMNS(16, R11)
	LEAQ (SI)(BX*8), SI
	ADDQ $32, DI
	DECQ CX
	JNZ  square
	VZEROUPPER
	RET
