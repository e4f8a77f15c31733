package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

func (a *assembler) conversions() {
	a.conversion("fromBF16", 2, func(from operand.Op, to vector) {
		a.VPMOVZXWD(from, to)
		a.VPSLLD(operand.U8(16), to, to)
	})
	a.conversion("fromF16", 2, func(from operand.Op, to vector) { a.VCVTPH2PS(from, to) })
	a.conversion("fromInt8", 1, func(from operand.Op, to vector) {
		a.VPMOVSXBD(from, to)
		a.VCVTDQ2PS(to, to)
	})
}

func (a *assembler) conversion(name string, size uint8, widen func(from operand.Op, to vector)) {
	a.routine(name, "func(dst []float32, data []byte)")
	s := a.sweep("dst")
	dst, data := s.floats("dst"), s.elements("data", size)
	s.each(func() {
		var from operand.Op = data
		if a.lanes == 1 { // reading four elements could run off the end of a mapped file
			insert := a.VPINSRW
			if size == 1 {
				insert = a.VPINSRB
			}
			from = a.zero()
			insert(operand.U8(0), data, from, from)
		}
		v := a.vector()
		widen(from, v)
		a.store(v, dst)
	})
	a.done()
}

// mapping writes a routine that sets dst from the named slices, element by element.
func (a *assembler) mapping(slices []string, compute func(in []vector) vector) {
	s := a.sweep("dst")
	dst := s.floats("dst")
	var sources []operand.Mem
	for _, name := range slices {
		sources = append(sources, s.floats(name))
	}
	s.each(func() {
		var in []vector
		for _, source := range sources {
			in = append(in, a.load(source))
		}
		a.store(compute(in), dst)
	})
	a.done()
}

func (a *assembler) arithmetic() {
	a.routine("affine", "func(dst, x []float32, scale, shift float32)")
	scale, shift := a.scalar("scale"), a.scalar("shift")
	a.mapping([]string{"x"}, func(in []vector) vector {
		a.VFMADD213PS(a.sized(shift), a.sized(scale), in[0])
		return in[0]
	})

	a.routine("addScaled", "func(dst, x []float32, scale float32)")
	scale = a.scalar("scale")
	a.mapping([]string{"dst", "x"}, func(in []vector) vector {
		a.VFMADD231PS(a.sized(scale), in[1], in[0])
		return in[0]
	})

	a.routine("mul", "func(dst, x, y []float32)")
	a.mapping([]string{"x", "y"}, func(in []vector) vector { return a.times(in[0], in[1]) })

	a.routine("mulAdd", "func(dst, x, y, z []float32)")
	a.mapping([]string{"x", "y", "z"}, func(in []vector) vector {
		a.VFMADD231PS(in[0], in[1], in[2])
		return in[2]
	})

	a.routine("turn", "func(a, b, cos, sin []float32)")
	s := a.sweep("a")
	first, second, cosines, sines := s.floats("a"), s.floats("b"), s.floats("cos"), s.floats("sin")
	s.each(func() {
		x, y, cos, sin := a.load(first), a.load(second), a.load(cosines), a.load(sines)
		turnedX, turnedY := a.times(x, cos), a.times(y, cos)
		a.VFNMADD231PS(y, sin, turnedX)
		a.VFMADD231PS(x, sin, turnedY)
		a.store(turnedX, first)
		a.store(turnedY, second)
	})
	a.done()
}

// In VMAXPS and VMINPS, the operand written first wins when either is NaN.
func (a *assembler) activations() {
	a.routine("relu", "func(dst, x []float32)")
	zero := a.zero()
	a.mapping([]string{"x"}, func(in []vector) vector {
		a.VMAXPS(in[0], a.sized(zero), in[0])
		return in[0]
	})

	a.routine("swish", "func(dst, x, gate []float32)")
	a.mapping([]string{"x", "gate"}, func(in []vector) vector {
		x, exponent := in[0], a.times(in[1], a.constant(-1))
		a.VMINPS(exponent, a.constant(overflow), exponent)
		divisor := a.exp(exponent)
		a.VADDPS(a.constant(1), divisor, divisor)
		a.VDIVPS(divisor, x, x)
		return x
	})

	a.routine("snake", "func(dst, x, frequency, gain []float32)")
	a.mapping([]string{"x", "frequency", "gain"}, func(in []vector) vector {
		x, frequency, gain := in[0], in[1], in[2]
		a.VFMADD231PS(a.sinSquared(a.times(frequency, x)), gain, x)
		return x
	})
}

func (a *assembler) reductions() {
	a.routine("sumSquares", "func(x []float32) float32")
	s, total := a.sweep("x"), a.zero()
	x := s.floats("x")
	s.reduce(total, a.VADDPS, func() {
		v := a.load(x)
		a.VFMADD231PS(v, v, a.sized(total))
	})
	a.done()

	a.routine("max", "func(x []float32, floor float32) float32")
	s, total = a.sweep("x"), a.scalar("floor")
	x = s.floats("x")
	s.reduce(total, a.VMAXPS, func() { a.VMAXPS(a.sized(total), a.load(x), a.sized(total)) })
	a.done()

	a.routine("exp", "func(x []float32, peak float32) float32")
	s, total = a.sweep("x"), a.zero()
	x, peak := s.floats("x"), a.scalar("peak")
	s.reduce(total, a.VADDPS, func() {
		v := a.load(x)
		a.VSUBPS(a.sized(peak), v, v)
		v = a.exp(v)
		a.store(v, x)
		a.VADDPS(v, a.sized(total), a.sized(total))
	})
	a.done()
}

func (a *assembler) times(x, y vector) vector {
	v := a.vector()
	a.VMULPS(x, y, v)
	return v
}

const (
	// The exponents at which exp's power of two becomes zero and infinity.
	underflow, overflow = -88, 89
	// Adding rounder to a float32 leaves the nearest integer, plus the exponent bias, in its low bits.
	rounder = 3<<22 + 127
)

// exp returns eˣ as 2ⁿ·exp(x − n·ln 2). It overwrites x, which must not exceed overflow.
func (a *assembler) exp(x vector) vector {
	a.VMAXPS(x, a.constant(underflow), x)
	power := a.remainder(x, math.Ln2)
	a.VPSLLD(operand.U8(23), power, power)
	return a.times(power, a.polynomial(x, 1, 1, 1./2, 1./6, 1./24, 1./120, 1./720, 1./5040))
}

// sinSquared returns sin²x, whose period is π. It overwrites x.
func (a *assembler) sinSquared(x vector) vector {
	a.remainder(x, math.Pi)
	sin := a.times(x, a.polynomial(a.times(x, x), 1, -1./6, 1./120, -1./5040, 1./362880, -1./39916800, 1./6227020800))
	return a.times(sin, sin)
}

// remainder takes from x the nearest multiple n of period, and returns n + rounder.
func (a *assembler) remainder(x vector, period float64) vector {
	shifted, offset, n := a.constant(1/period), a.constant(rounder), a.vector()
	a.VFMADD213PS(offset, x, shifted)
	a.VSUBPS(offset, shifted, n)
	head := float64(float32(period))
	a.VFNMADD231PS(a.constant(head), n, x)
	a.VFNMADD231PS(a.constant(period-head), n, x)
	return shifted
}

// polynomial takes coefficients from the constant term up.
func (a *assembler) polynomial(x vector, coefficients ...float64) vector {
	if len(coefficients) == 1 {
		return a.constant(coefficients[0])
	}
	sum := a.polynomial(x, coefficients[1:]...)
	a.VFMADD213PS(a.constant(coefficients[0]), x, sum)
	return sum
}
