package cpu

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/h3studio/h3studio/kernels"
)

func normal(seed uint64, count int) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func storedAs(format kernels.Format, values []float32, cols int) *kernels.Weight {
	runs := []kernels.Run{{Data: format.Encode(values), Format: format}}
	return &kernels.Weight{Name: "test", Rows: len(values) / cols, Cols: cols, Format: format, Stored: func() []kernels.Run { return runs }}
}

// expectNear bounds the relative L2 error.
func expectNear[T float32 | float64](t testing.TB, got []float32, want []T, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d values, want %d", len(got), len(want))
	}
	var off, size float64
	for i := range want {
		gap := float64(got[i]) - float64(want[i])
		off, size = off+gap*gap, size+float64(want[i])*float64(want[i])
	}
	if relative := math.Sqrt(off / size); !(relative <= tolerance) {
		t.Errorf("relative error %.2g, over %.2g", relative, tolerance)
	}
}
