package nn

import (
	"math"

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
