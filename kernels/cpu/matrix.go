package cpu

import (
	"iter"
	"math"

	"github.com/h3studio/h3studio/kernels"
)

// A matrix is a tensor's values. After a failure it has a shape but no data.
type matrix struct {
	data               []float32
	rows, cols, stride int
}

// A band is a run of rows or of columns.
type band struct{ first, count int }

func (b band) end() int { return b.first + b.count }

// nthBand cuts total into bands of size, and returns one of them.
func nthBand(n, size, total int) band { return band{n * size, min(size, total-n*size)} }

func view(t kernels.Tensor) matrix {
	m := matrix{rows: t.Rows, cols: t.Cols, stride: t.Stride}
	if values := t.Memory.(*buffer).values; values != nil && t.Rows*t.Cols > 0 {
		m.data = values[t.Offset : t.Offset+(t.Rows-1)*t.Stride+t.Cols]
	}
	return m
}

func dense(values []float32, rows, cols int) matrix {
	return matrix{values[:rows*cols], rows, cols, cols}
}

func (m matrix) row(i int) []float32 {
	return m.data[i*m.stride : i*m.stride+m.cols : len(m.data)]
}

// index reads row i of what Indices returned.
func (m matrix) index(i int) int { return int(int32(math.Float32bits(m.data[i*m.stride]))) }

func (m matrix) band(rows band) matrix { return m.block(rows, band{0, m.cols}) }

func (m matrix) columns(cols band) matrix { return m.block(band{0, m.rows}, cols) }

func (m matrix) block(rows, cols band) matrix {
	data := m.data[rows.first*m.stride+cols.first : (rows.end()-1)*m.stride+cols.end()]
	return matrix{data, rows.count, cols.count, m.stride}
}

func (m matrix) set(from matrix) {
	for to, values := range pairs(m, from) {
		copy(to, values)
	}
}

// pairs yields the rows of two matrices side by side, or all their values at once if neither has
// gaps, which is what keeps narrow tensors fast.
func pairs(a, b matrix) iter.Seq2[[]float32, []float32] {
	return func(yield func(_, _ []float32) bool) {
		rows, cols := a.rows, a.cols
		if a.stride == cols && b.stride == cols {
			rows, cols = 1, rows*cols
		}
		for i := range rows {
			if !yield(a.data[i*a.stride:][:cols], b.data[i*b.stride:][:cols]) {
				return
			}
		}
	}
}

// lines is pairs for one matrix.
func (m matrix) lines() iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		pairs(m, m)(func(line, _ []float32) bool { return yield(line) })
	}
}
