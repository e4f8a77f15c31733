package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A vector is a register, which instructions see at the width in use.
type vector = reg.VecVirtual

func (a *assembler) vector() vector { return a.sized(a.XMM()) }

// sized views v at the width in use.
func (a *assembler) sized(v vector) vector {
	switch a.lanes {
	case 16:
		return v.AsZ().(vector)
	case 8:
		return v.AsY().(vector)
	default:
		return v.AsX().(vector)
	}
}

func (a *assembler) load(from operand.Mem) vector {
	v := a.vector()
	if a.lanes == 1 {
		a.VMOVSS(from, v)
	} else {
		a.VMOVUPS(from, v)
	}
	return v
}

func (a *assembler) store(v vector, to operand.Mem) {
	if a.lanes == 1 {
		a.VMOVSS(v, to)
	} else {
		a.VMOVUPS(v, to)
	}
}

func (a *assembler) broadcast(from operand.Mem) vector {
	v := a.vector()
	a.VBROADCASTSS(from, v)
	return v
}

func (a *assembler) zero() vector {
	v := a.vector()
	a.VXORPS(v, v, v)
	return v
}

// constants are the bits of the numbers that a file's routines load.
type constants []uint32

func (a *assembler) constant(value float64) vector {
	bits := math.Float32bits(float32(value))
	if !slices.Contains(a.pool, bits) {
		a.pool = append(a.pool, bits)
	}
	return a.broadcast(operand.NewDataAddr(operand.NewStaticSymbol("constants"), 4*slices.Index(a.pool, bits)))
}

func (a *assembler) writeConstants() {
	a.StaticGlobal("constants")
	a.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, bits := range a.pool {
		a.AppendDatum(operand.U32(bits))
	}
}

// scalar broadcasts a float32 parameter.
func (a *assembler) scalar(name string) vector {
	parameter, err := a.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return a.broadcast(parameter.Addr)
}

// newLabel returns a label that no other in the routine shares.
func (a *assembler) newLabel(name string) operand.LabelRef {
	a.labels++
	return operand.LabelRef(fmt.Sprint(name, a.labels))
}

// while repeats body for as long as test sets the flags to "greater or equal".
func (a *assembler) while(test, body func()) {
	top, end := a.newLabel("loop"), a.newLabel("end")
	test()
	a.JL(end)
	a.Label(string(top))
	body()
	test()
	a.JGE(top)
	a.Label(string(end))
}

// A sweep walks a routine's slices together.
type sweep struct {
	*assembler
	index, left reg.Register
	// narrow, if set, runs each time that the width halves.
	narrow func()
}

// sweep starts a walk as long as the named slice.
func (a *assembler) sweep(name string) *sweep {
	s := &sweep{assembler: a, index: a.GP64(), left: a.Load(a.Param(name).Len(), a.GP64())}
	a.XORQ(s.index, s.index)
	return s
}

// floats is the current position in a slice of float32.
func (s *sweep) floats(name string) operand.Mem { return s.elements(name, 4) }

func (s *sweep) elements(name string, size uint8) operand.Mem {
	return operand.Mem{Base: s.Load(s.Param(name).Base(), s.GP64()), Index: s.index, Scale: size}
}

// each writes body once for each width, so that a slice's tail gets the same arithmetic as the rest.
func (s *sweep) each(body func()) {
	for ; ; s.lanes /= 2 {
		if s.lanes != 2 {
			step := operand.U8(s.lanes)
			s.while(func() { s.CMPQ(s.left, step) }, func() {
				body()
				s.ADDQ(step, s.index)
				s.SUBQ(step, s.left)
			})
		}
		if s.lanes == 1 {
			return
		}
		if s.narrow != nil {
			s.narrow()
		}
	}
}

// reduce is each for a body that gathers into total, whose lanes combine merges. It returns the result.
func (s *sweep) reduce(total vector, combine func(...operand.Op), body func()) {
	s.narrow = func() {
		lower, upper := total.AsX(), reg.Register(s.XMM())
		switch s.lanes {
		case 16:
			lower, upper = total.AsY(), s.YMM()
			s.VEXTRACTF32X8(operand.U8(1), total.AsZ(), upper)
		case 8:
			s.VEXTRACTF128(operand.U8(1), total.AsY(), upper)
		case 4:
			s.VMOVHLPS(lower, lower, upper)
		case 2:
			s.VMOVSHDUP(lower, upper)
		}
		combine(upper, lower, lower)
	}
	s.each(body)
	result, err := s.ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	s.VMOVSS(total.AsX(), result.Addr)
}
