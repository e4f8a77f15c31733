#include "textflag.h"
#include "neon.h"

// A series' constants fill V16 to V27: its period's inverse, head and tail, the rounder, and eight
// coefficients from the constant term up. Adding the rounder to a float32 leaves the nearest integer,
// plus the exponent bias, in its low bits.
#define LOAD_SERIES(table) \
	MOVD    $table(SB), R5; \
	VLD4R.P 16(R5), [V16.S4, V17.S4, V18.S4, V19.S4]; \
	VLD4R.P 16(R5), [V20.S4, V21.S4, V22.S4, V23.S4]; \
	VLD4R.P 16(R5), [V24.S4, V25.S4, V26.S4, V27.S4]

// REMAINDER takes from V0 the nearest multiple n of the period, and leaves n + rounder in V4.
#define REMAINDER \
	MOVE(19, 4); \
	FMLA(16, 0, 4); \
	FSUB(19, 4, 5); \
	FMLS(17, 5, 0); \
	FMLS(18, 5, 0)

#define HORNER(x, sum, coefficient, next) \
	MOVE(coefficient, next); \
	FMLA(x, sum, next)

// POLYNOMIAL sets V5 to the series at x.
#define POLYNOMIAL(x) \
	HORNER(x, 27, 26, 5); \
	HORNER(x, 5, 25, 6); \
	HORNER(x, 6, 24, 5); \
	HORNER(x, 5, 23, 6); \
	HORNER(x, 6, 22, 5); \
	HORNER(x, 5, 21, 6); \
	HORNER(x, 6, 20, 5)

DATA exponential<>+0(SB)/4, $1.4426950409
DATA exponential<>+4(SB)/4, $0.6931471825
DATA exponential<>+8(SB)/4, $-1.9046543e-9
DATA exponential<>+12(SB)/4, $12583039.0
DATA exponential<>+16(SB)/4, $1.0
DATA exponential<>+20(SB)/4, $1.0
DATA exponential<>+24(SB)/4, $0.5
DATA exponential<>+28(SB)/4, $1.6666666667e-1
DATA exponential<>+32(SB)/4, $4.1666666667e-2
DATA exponential<>+36(SB)/4, $8.3333333333e-3
DATA exponential<>+40(SB)/4, $1.3888888889e-3
DATA exponential<>+44(SB)/4, $1.9841269841e-4
DATA exponential<>+48(SB)/4, $-88.0 // the power of two becomes zero
DATA exponential<>+52(SB)/4, $89.0  // it becomes infinite
GLOBL exponential<>(SB), RODATA|NOPTR, $56

#define LOAD_EXP \
	LOAD_SERIES(exponential<>); \
	VLD2R (R5), [V28.S4, V29.S4]

// EXP replaces V0, which must not exceed V29, by 2ⁿ·exp(V0 − n·ln 2).
#define EXP \
	FMAX(28, 0, 0); \
	REMAINDER; \
	VSHL $23, V4.S4, V4.S4; \
	POLYNOMIAL(0); \
	FMUL(4, 5, 0)

#define WEIGH(MOV, size) \
	MOV   (R0), F0; \
	FSUB(3, 0, 0); \
	EXP; \
	MOV.P F0, size(R0); \
	FADD(0, 7, 7)

// func expNEON(x []float32, shift float32) float32
TEXT ·expNEON(SB), NOSPLIT, $0-36
	MOVD  x_base+0(FP), R0
	MOVD  x_len+8(FP), count
	FMOVS shift+24(FP), F3
	VDUP  V3.S[0], V3.S4
	VMOVI $0, V7.B16
	LOAD_EXP
	VECTORS(WEIGH)
	SUM_LANES(7)
	TAIL(WEIGH)
	FMOVS F7, ret+32(FP)
	RET

// V20, the series' first coefficient, is one.
#define SWISH(MOV, size) \
	MOV.P size(R1), F1; \
	MOV.P size(R2), F2; \
	FNEG(2, 0); \
	FMIN(29, 0, 0); \
	EXP; \
	FADD(20, 0, 0); \
	FDIV(0, 1, 0); \
	MOV.P F0, size(R0)

// func swishNEON(dst, x, gate []float32)
TEXT ·swishNEON(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), count
	MOVD x_base+24(FP), R1
	MOVD gate_base+48(FP), R2
	LOAD_EXP
	SWEEP(SWISH)
	RET

// The period of sin² is π. The series is that of sin(x)/x, in x².
DATA sine<>+0(SB)/4, $0.3183098862
DATA sine<>+4(SB)/4, $3.1415927410
DATA sine<>+8(SB)/4, $-8.7422780e-8
DATA sine<>+12(SB)/4, $12583039.0
DATA sine<>+16(SB)/4, $1.0
DATA sine<>+20(SB)/4, $-1.6666666667e-1
DATA sine<>+24(SB)/4, $8.3333333333e-3
DATA sine<>+28(SB)/4, $-1.9841269841e-4
DATA sine<>+32(SB)/4, $2.7557319224e-6
DATA sine<>+36(SB)/4, $-2.5052108385e-8
DATA sine<>+40(SB)/4, $1.6059043837e-10
DATA sine<>+44(SB)/4, $-7.6471637318e-13
GLOBL sine<>(SB), RODATA|NOPTR, $48

#define SNAKE(MOV, size) \
	MOV.P size(R1), F1; \
	MOV.P size(R2), F2; \
	MOV.P size(R3), F3; \
	FMUL(2, 1, 0); \
	REMAINDER; \
	FMUL(0, 0, 2); \
	POLYNOMIAL(2); \
	FMUL(0, 5, 0); \
	FMUL(0, 0, 0); \
	FMLA(3, 0, 1); \
	MOV.P F1, size(R0)

// func snakeNEON(dst, x, frequency, gain []float32)
TEXT ·snakeNEON(SB), NOSPLIT, $0-96
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), count
	MOVD x_base+24(FP), R1
	MOVD frequency_base+48(FP), R2
	MOVD gain_base+72(FP), R3
	LOAD_SERIES(sine<>)
	SWEEP(SNAKE)
	RET
