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

func (a *assembler) constant(value float64) bundle {
	bits := math.Float32bits(float32(value))
	if !slices.Contains(a.pool, bits) {
		a.pool = append(a.pool, bits)
	}
	return bundle{a.broadcast(operand.NewDataAddr(operand.NewStaticSymbol("constants"), 4*slices.Index(a.pool, bits)))}
}

func (a *assembler) writeConstants() {
	a.StaticGlobal("constants")
	a.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, bits := range a.pool {
		a.AppendDatum(operand.U32(bits))
	}
}

// scalar broadcasts a float32 parameter.
func (a *assembler) scalar(name string) bundle {
	parameter, err := a.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return bundle{a.broadcast(parameter.Addr)}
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
