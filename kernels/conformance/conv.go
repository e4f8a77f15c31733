package conformance

import (
	"fmt"

	"github.com/h3studio/h3studio/kernels"
)

type grid = kernels.Grid

// convCases are the forms that convolutions take in the networks.
var convCases = []struct {
	name    string
	in, out int
	before  prologueCase
	shape   kernels.ConvShape
}{
	{"signal from one channel", 1, 5, noPrologue, kernels.ConvShape{In: grid{1, 1, 301}, Kernel: grid{1, 1, 7}, Before: grid{0, 0, 3}, After: grid{0, 0, 3}}},
	{"signal to one channel", 8, 1, smoothSnake, kernels.ConvShape{In: grid{1, 1, 150}, Kernel: grid{1, 1, 7}, Before: grid{0, 0, 3}, After: grid{0, 0, 3}}},
	{"dilated past the ends", 12, 12, smoothSnake, kernels.ConvShape{In: grid{1, 1, 19}, Kernel: grid{1, 1, 11}, Dilation: grid{1, 1, 5}, Before: grid{0, 0, 25}, After: grid{0, 0, 25}}},
	{"strided signal", 16, 32, snake, kernels.ConvShape{In: grid{1, 1, 205}, Kernel: grid{1, 1, 10}, Stride: grid{1, 1, 5}, Before: grid{0, 0, 3}, After: grid{0, 0, 3}}},
	{"frames", 24, 12, noPrologue, kernels.ConvShape{In: grid{3, 5, 7}, Kernel: grid{1, 3, 3}, Before: grid{0, 1, 1}, After: grid{0, 1, 1}}},
	{"frame pairs", 16, 16, noPrologue, kernels.ConvShape{In: grid{4, 6, 9}, Kernel: grid{2, 3, 3}, Before: grid{0, 1, 1}, After: grid{0, 1, 1}}},
	{"causal and reflected", 3, 20, noPrologue, kernels.ConvShape{In: grid{5, 6, 8}, Kernel: grid{3, 3, 3}, Before: grid{2, 1, 1}, After: grid{0, 1, 1}, Reflect: true}},
	{"reflected on two cells", 32, 48, groupNorm, kernels.ConvShape{In: grid{5, 2, 2}, Kernel: grid{3, 3, 3}, Before: grid{2, 1, 1}, After: grid{0, 1, 1}, Reflect: true}},
	{"downsampling", 8, 8, groupNorm, kernels.ConvShape{In: grid{5, 8, 12}, Kernel: grid{3, 3, 3}, Stride: grid{2, 2, 2}, Before: grid{2, 0, 0}, After: grid{0, 1, 1}, Reflect: true}},
	{"one tap", 6, 10, snake, kernels.ConvShape{In: grid{2, 3, 4}, Kernel: grid{1, 1, 1}}},
}

func convChecks(format kernels.Format) []Check {
	var checks []Check
	add := func(name string, p product, shape kernels.ConvShape) {
		checks = append(checks, Check{"Conv " + name, p.inEveryView(func(p product, t *trial) { p.conv(t, shape) })})
	}
	for _, c := range convCases {
		p := newProduct(c.shape.In.Cells(), c.in, c.out, format)
		p.before = c.before
		add(c.name, p, c.shape)
	}
	shape := kernels.ConvShape{In: grid{2, 4, 5}, Kernel: grid{1, 3, 3}, Before: grid{0, 1, 1}, After: grid{0, 1, 1}}
	for _, width := range []int{5, 16} {
		for _, after := range convEpilogues {
			p := newProduct(shape.In.Cells(), width, width, format)
			p.after, p.stored = after, kernels.F16
			add(fmt.Sprint(width, " wide then ", after.name), p, shape)
		}
	}
	return checks
}

func (p product) conv(t *trial, shape kernels.ConvShape) {
	x := t.normal(p.rows, p.in, p.input)
	before, prepared := p.before.make(t, x, p.input)
	w, y := p.weigh(t, windows(prepared, shape))
	after, want := p.after.make(t, y, p.format, p.side)
	t.expect(t.own(t.Conv(t.tensor(x, p.input, p.side), w, shape, before, after)), want, t.tolerance(p.format, false))
}

// windows has a row for each cell of the result, holding what its taps see.
func windows(x matrix, shape kernels.ConvShape) matrix {
	out, channels := shape.Out(), x.cols()
	place := func(index int, in grid) grid {
		return grid{index / in[2] / in[1], index / in[2] % in[1], index % in[2]}
	}
	return build(out.Cells(), shape.Kernel.Cells()*channels, func(row, col int) float64 {
		cell, tap, source := place(row, out), place(col/channels, shape.Kernel), 0
		for axis, size := range shape.In {
			stride, dilation := shape.Steps(axis)
			at := cell[axis]*stride + tap[axis]*dilation - shape.Before[axis]
			if shape.Reflect && axis > 0 {
				at = min(max(at, -at), 2*(size-1)-at)
			}
			if at < 0 || at >= size {
				return 0
			}
			source = source*size + at
		}
		return x[source][col%channels]
	})
}
