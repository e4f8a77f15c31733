// Package nn holds what the networks share.
package nn

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/h3studio/h3studio/kernels"
)

// Rope returns the table that kernels.NormRope takes, for count angles in each of rows.
func Rope(d kernels.Device, rows, count int, angle func(row, j int) float32) kernels.Tensor {
	table := make([]float32, rows*2*count)
	Parallel(rows, func(row int) {
		for j := range count {
			sin, cos := math.Sincos(float64(angle(row, j)))
			table[row*2*count+j], table[row*2*count+count+j] = float32(cos), float32(sin)
		}
	})
	return kernels.Upload(d, table, 2*count, kernels.F32)
}

// Frequencies returns base^(−j/count) for each j below count, with PyTorch's float32 roundings.
func Frequencies(base float64, count int) []float32 {
	frequencies := make([]float32, count)
	for j := range frequencies {
		frequencies[j] = 1 / float32(math.Pow(base, float64(float32(j)/float32(count))))
	}
	return frequencies
}

// A Span is a run of rows.
type Span struct{ First, Count int }

// Spans cuts count rows into the fewest nearly equal runs of at most limit.
func Spans(count, limit int) []Span {
	spans := make([]Span, (count+limit-1)/limit)
	for i := range spans {
		first := i * count / len(spans)
		spans[i] = Span{First: first, Count: (i+1)*count/len(spans) - first}
	}
	return spans
}

// Parallel calls work with each number below count, on all cores.
func Parallel(count int, work func(index int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for index := int(next.Add(1)) - 1; index < count; index = int(next.Add(1)) - 1 {
				work(index)
			}
		})
	}
	workers.Wait()
}

// ErrNotFinite stops a take that would end in a black picture or silence.
var ErrNotFinite = errors.New("gave a non-finite value (NaN or infinity): its weights may be damaged, so download them again, or try --precision f32")

// Finite reports whether values has no NaN and no infinity.
func Finite(values []float32) bool {
	const exponent = 0x7f800000
	for _, value := range values {
		if math.Float32bits(value)&exponent == exponent {
			return false
		}
	}
	return true
}
