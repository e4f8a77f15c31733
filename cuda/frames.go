package cuda

import (
	"fmt"

	"github.com/h3studio/h3studio/internal/ints"
	"github.com/h3studio/h3studio/kernels"
)

func (d *device) Depthwise(x kernels.Tensor, w *kernels.Weight, in, kernel kernels.Grid) kernels.Tensor {
	defer d.enter()()
	x.MustBe(in.Cells(), w.Rows)
	out := d.New(x.Rows, x.Cols, x.Format)
	// A patch is long along the axes that the kernel is, so that most of what it loads is used again.
	patch := kernels.Grid{1, 4, 6}
	if kernel[0] > 1 {
		patch = kernels.Grid{20, 1, 1}
	}
	const threads, patchesEach = 128, 16 // enough patches to repay loading the weights
	patches := ints.CeilDiv(in[0], patch[0]) * ints.CeilDiv(in[1], patch[1]) * ints.CeilDiv(in[2], patch[2])
	d.launch("depthwise", grid{x: ints.CeilDiv(patches, patchesEach), y: ints.CeilDiv(x.Cols, 2*threads), threads: threads},
		box(kernel), box(patch), out, x, d.vector(w, x.Cols*kernel.Cells()), in[0], in[1], in[2])
	return out
}

func (d *device) Gate(x, logits kernels.Tensor) {
	defer d.enter()()
	run := x.Cols / logits.Cols
	x.MustBe(logits.Rows, run*logits.Cols)
	d.launch("gate", overChunks(x), constant{run}, x, logits)
}

func (d *device) Mean(dst, x kernels.Tensor) {
	defer d.enter()()
	x.MustBe(x.Rows/dst.Rows*dst.Rows, dst.Cols)
	d.launch("mean", overItems(dst.Rows*ints.CeilDiv(x.Cols, 8)), dst, x)
}

// box names a Box in frames.cu.
func box(g kernels.Grid) constant { return constant{fmt.Sprintf("Box<%d,%d,%d>", g[0], g[1], g[2])} }
