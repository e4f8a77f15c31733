package cpu

import (
	"math"

	"github.com/h3studio/h3studio/kernels"
)

func (d *device) Depthwise(x kernels.Tensor, w *kernels.Weight, in, kernel kernels.Grid) kernels.Tensor {
	x.MustBe(in.Cells(), w.Rows)
	d.shared.reset()
	result := d.New(x.Rows, x.Cols, kernels.F32)
	to, from := view(result), view(x)
	taps := transposed(&d.shared, dense(d.vector(w, x.Cols*kernel.Cells()), x.Cols, kernel.Cells()))
	d.eachRow(to, func(cell int) {
		clear(to.row(cell))
		centre := cellOf(cell, in)
		for tap := range taps.rows {
			source, inside := 0, true
			for axis, offset := range cellOf(tap, kernel) {
				at := centre[axis] + offset - kernel[axis]/2
				source, inside = source*in[axis]+at, inside && at >= 0 && at < in[axis]
			}
			if inside {
				d.simd.MulAdd(to.row(cell), from.row(source), taps.row(tap), to.row(cell))
			}
		}
	})
	return result
}

func cellOf(index int, grid kernels.Grid) kernels.Grid {
	return kernels.Grid{index / grid[2] / grid[1], index / grid[2] % grid[1], index % grid[2]}
}

func transposed(s *scratch, m matrix) matrix {
	t := s.matrix(m.cols, m.rows)
	for i := range m.rows {
		for j, value := range m.row(i) {
			t.data[j*t.stride+i] = value
		}
	}
	return t
}

func (d *device) Gate(x, logits kernels.Tensor) {
	run := x.Cols / logits.Cols
	x.MustBe(logits.Rows, run*logits.Cols)
	values, gates := view(x), view(logits)
	d.eachRow(values, func(i int) {
		row := values.row(i)
		if run == 1 {
			d.simd.Swish(row, row, gates.row(i))
			return
		}
		for j, logit := range gates.row(i) {
			d.simd.Affine(row[j*run:][:run], row[j*run:], sigmoid(logit), 0)
		}
	})
}

func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

func (d *device) Mean(dst, x kernels.Tensor) {
	run := x.Rows / dst.Rows
	x.MustBe(run*dst.Rows, dst.Cols)
	d.each(dst.Rows, x.Rows*x.Cols*valueWork, func(_ *scratch, i int) {
		d.meanRow(view(dst).row(i), view(x).band(band{i * run, run}))
	})
}
