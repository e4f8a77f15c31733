//go:build linux || darwin

package cpu

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/ebitengine/purego"

	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu/internal/simd"
)

// openBLAS returns a function that sets y to x·wᵀ on the given number of threads.
func openBLAS(b *testing.B, threads int) func(y, x, w []float32, rows, in, out int) {
	library, err := purego.Dlopen("libopenblas.so.0", purego.RTLD_NOW)
	if err != nil {
		b.Skip("install OpenBLAS to compare with it: ", err)
	}
	var setThreads func(int32)
	var sgemm func(order, transA, transB, m, n, k int32, alpha float32, a []float32, lda int32, b []float32, ldb int32, beta float32, c []float32, ldc int32)
	purego.RegisterLibFunc(&setThreads, library, "openblas_set_num_threads")
	purego.RegisterLibFunc(&sgemm, library, "cblas_sgemm")
	setThreads(int32(threads))
	return func(y, x, w []float32, rows, in, out int) {
		const rowMajor, asIs, transposed = 101, 111, 112
		sgemm(rowMajor, asIs, transposed, int32(rows), int32(out), int32(in), 1, x, int32(in), w, int32(in), 0, y, int32(out))
	}
}

// fastest lowers best to the seconds that run takes, if they are fewer.
func fastest(best *float64, run func()) {
	start := time.Now()
	run()
	*best = min(*best, time.Since(start).Seconds())
}

// BenchmarkLargeProduct takes turns with OpenBLAS, which is given the same weights as float32.
func BenchmarkLargeProduct(b *testing.B) {
	const rows, width = 512, 5376
	threads := runtime.GOMAXPROCS(0)
	sgemm := openBLAS(b, threads)
	values, w := normal(1, rows*width), storedAs(kernels.BF16, normal(2, width*width), width)
	wide, want := w.Values(), make([]float32, rows*width)
	d := New(kernels.Options{})
	x, y := kernels.Upload(d, values, width, kernels.F32), d.New(rows, width, kernels.F32)

	ours, theirs := math.Inf(1), math.Inf(1)
	for b.Loop() {
		fastest(&ours, func() { d.Linear(x, w, nil, kernels.Into{To: y}) })
		fastest(&theirs, func() { sgemm(want, values, wide, rows, width, width) })
		time.Sleep(200 * time.Millisecond) // its threads spin for a while before they sleep
	}
	expectNear(b, kernels.Download(d, y), want, 2e-6)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(2e-9*rows*width*width/ours, "GFLOPS")
	b.ReportMetric(2e-9*rows*width*width/theirs, "OpenBLAS-GFLOPS")
	b.ReportMetric(theirs/ours, "×OpenBLAS")
}

// BenchmarkOperations is for tuning: it gives the best rate of each kind of work that a clip meets.
func BenchmarkOperations(b *testing.B) {
	for _, set := range simd.Supported()[:max(len(simd.Supported())-1, 1)] {
		d := newDevice(kernels.Options{}, set, runtime.GOMAXPROCS(0))
		input := func(rows, cols int) kernels.Tensor { return kernels.Upload(d, normal(1, rows*cols), cols, kernels.F32) }
		weight := func(rows, cols int) *kernels.Weight { return storedAs(kernels.F16, normal(2, rows*cols), cols) }
		measure := func(name string, multiplyAdds int, run func() kernels.Tensor) {
			b.Run(set.Name+"/"+name, func(b *testing.B) {
				best := math.Inf(1)
				for b.Loop() {
					fastest(&best, func() { d.Free(run()) })
				}
				b.ReportMetric(best*1e9, "ns/op")
				b.ReportMetric(2e-9*float64(multiplyAdds)/best, "GFLOPS")
			})
		}
		for _, size := range [][3]int{{20, 16, 16}, {870, 256, 768}, {24, 5120, 5120}, {512, 5376, 5376}} {
			x, w := input(size[0], size[1]), weight(size[2], size[1])
			measure(fmt.Sprint("Linear", size), size[0]*size[1]*size[2], func() kernels.Tensor { return d.Linear(x, w, nil, nil) })
		}
		for _, size := range [][2]int{{1349, 64}, {870, 128}, {8192, 128}} {
			heads := kernels.Heads{Query: 2, KeyValue: 2, Dim: size[1]}
			qkv := input(size[0], heads.Width())
			measure(fmt.Sprint("Attention", size), 4*size[0]*size[0]*size[1], func() kernels.Tensor {
				return d.Attention(qkv, heads, kernels.Everything{})
			})
		}
		for _, channels := range []int{1, 4, 8, 16, 64} {
			sound := kernels.ConvShape{
				In: kernels.Grid{1, 1, 52000}, Kernel: kernels.Grid{1, 1, 7}, Dilation: kernels.Grid{1, 1, 3},
				Before: kernels.Grid{0, 0, 9}, After: kernels.Grid{0, 0, 9},
			}
			picture := kernels.ConvShape{
				In: kernels.Grid{4, 96, 160}, Kernel: kernels.Grid{3, 3, 3},
				Before: kernels.Grid{2, 1, 1}, After: kernels.Grid{0, 1, 1}, Reflect: true,
			}
			vector := weight(1, channels)
			conv := func(name string, shape kernels.ConvShape, before kernels.Prologue) {
				x, w := input(shape.In.Cells(), channels), weight(channels, shape.Kernel.Cells()*channels)
				measure(fmt.Sprint(name, channels), x.Rows*w.Rows*w.Cols, func() kernels.Tensor { return d.Conv(x, w, shape, before, nil) })
			}
			conv("SoundConv", sound, kernels.SmoothSnake{Snake: kernels.Snake{Frequency: vector, Gain: vector}, Up: weight(1, 12), Down: weight(1, 12)})
			conv("PictureConv", picture, kernels.GroupNormSiLU{Weight: vector, Groups: 1, FrameRows: 96 * 160, Eps: 1e-6})
		}
	}
}
