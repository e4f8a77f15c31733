// NEON instructions on four float32 lanes, most of which Go's assembler lacks. Operands are register
// numbers in Go's order, with the destination last: FSUB(m, n, d) sets Vd to Vn − Vm.

#define ENCODE(code, m, n, d) WORD $((code) | (m)<<16 | (n)<<5 | (d))

#define FADD(m, n, d)   ENCODE(0x4e20d400, m, n, d)
#define FSUB(m, n, d)   ENCODE(0x4ea0d400, m, n, d)
#define FMUL(m, n, d)   ENCODE(0x6e20dc00, m, n, d)
#define FDIV(m, n, d)   ENCODE(0x6e20fc00, m, n, d)
#define FNEG(n, d)      ENCODE(0x6ea0f800, 0, n, d)
#define MOVE(n, d)      ENCODE(0x4ea01c00, n, n, d)

// FMLA adds Vm·Vn to Vd, and FMLS subtracts it. FMLA0 takes Vm's first lane for all four.
#define FMLA(m, n, d)   ENCODE(0x4e20cc00, m, n, d)
#define FMLS(m, n, d)   ENCODE(0x4ea0cc00, m, n, d)
#define FMLA0(m, n, d)  ENCODE(0x4f801000, m, n, d)

// FMAX and FMIN keep NaN. FMAXNM passes over it.
#define FMAX(m, n, d)   ENCODE(0x4e20f400, m, n, d)
#define FMIN(m, n, d)   ENCODE(0x4ea0f400, m, n, d)
#define FMAXNM(m, n, d) ENCODE(0x4e20c400, m, n, d)

// These gather a register's lanes into its first.
#define MAX_LANES(d)    ENCODE(0x6e30c800, 0, d, d)
#define ADD_PAIRS(d)    ENCODE(0x6e20d400, d, d, d)
#define SUM_LANES(d)    ADD_PAIRS(d); ADD_PAIRS(d)

// These widen the values in a register's low bytes.
#define FROM_BF16(d)    ENCODE(0x2e613800, 0, d, d) // SHLL
#define FROM_F16(d)     ENCODE(0x0e217800, 0, d, d) // FCVTL
#define FROM_INT8(d)    ENCODE(0x0f08a400, 0, d, d); ENCODE(0x0f10a400, 0, d, d); ENCODE(0x4e21d800, 0, d, d) // SXTL, SXTL, SCVTF

// An elementwise routine's body is a macro of a move instruction and its size. It runs on four
// lanes and then, for the tail, on one, so that both get the same arithmetic.
// R0 to R3 walk the slices.

#define count R4

#define VECTORS(BODY) \
	B vectorTest; \
vector: \
	BODY(FMOVQ, 16); \
	SUB $4, count; \
vectorTest: \
	CMP $4, count; \
	BGE vector

#define TAIL(BODY) \
	B laneTest; \
lane: \
	BODY(FMOVS, 4); \
	SUB $1, count; \
laneTest: \
	CBNZ count, lane

#define SWEEP(BODY) VECTORS(BODY); TAIL(BODY)
