package cpu

import (
	"fmt"
	"unsafe"

	"github.com/h3studio/h3studio/kernels"
)

// A storedMatrix is a weight's rows where they lie, usually in a mapped file.
type storedMatrix struct {
	cols int
	runs []storedRun
}

type storedRun struct {
	data      []byte
	size, end int // bytes in an element; the row after its last
	widen     func(dst []float32, data []byte)
}

func (d *device) stored(w *kernels.Weight) storedMatrix {
	runs := w.Stored()
	m := storedMatrix{cols: w.Cols, runs: make([]storedRun, len(runs))}
	rows := 0
	for i, run := range runs {
		rows += len(run.Data) / run.Format.Size() / w.Cols
		m.runs[i] = storedRun{run.Data, run.Format.Size(), rows, d.widener(run.Format)}
	}
	if rows != w.Rows {
		panic(fmt.Sprintf("cpu: %s stores %d rows, want %d", w.Name, rows, w.Rows))
	}
	return m
}

// read fills dst from a row, starting at a column.
func (m storedMatrix) read(dst []float32, row, col int) {
	low, high := 0, len(m.runs)-1
	for low < high {
		if middle := (low + high) / 2; row < m.runs[middle].end {
			high = middle
		} else {
			low = middle + 1
		}
	}
	run := &m.runs[low]
	from := len(run.data) - ((run.end-row)*m.cols-col)*run.size
	run.widen(dst, run.data[from:from+len(dst)*run.size])
}

func (d *device) widener(format kernels.Format) func(dst []float32, data []byte) {
	switch format {
	case kernels.BF16:
		return d.simd.FromBF16
	case kernels.F16:
		return d.simd.FromF16
	default:
		return copyFloats
	}
}

// copyFloats relies on the host being little-endian, as checkpoints are.
func copyFloats(dst []float32, data []byte) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), 4*len(dst)), data)
}

// vector returns the count values of w, or nil for nil. They last until the next operation.
func (d *device) vector(w *kernels.Weight, count int) []float32 {
	if w == nil {
		return nil
	}
	if w.Rows*w.Cols != count {
		panic(fmt.Sprintf("cpu: %s has %d values, want %d", w.Name, w.Rows*w.Cols, count))
	}
	values := d.shared.floats.take(count)
	rest := values
	for _, run := range w.Stored() {
		length := len(run.Data) / run.Format.Size()
		d.widener(run.Format)(rest[:length], run.Data)
		rest = rest[length:]
	}
	return values
}
