package metal

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/h3studio/h3studio/internal/ints"
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/msl"
	"github.com/h3studio/h3studio/metal/internal/mtl"
)

// threads and simds are Threads and Simds in view.metal.
const threads, simds = 128, 4

// sourceOf is a variable so that tests can damage a kernel.
var sourceOf = msl.Library.Source

// none is an operand that is left out.
var none kernels.Tensor

// runs cuts total into runs of size, and yields where each starts and how long it is.
func runs(total, size int) iter.Seq2[int, int] {
	return func(yield func(first, count int) bool) {
		for first := 0; first < total && yield(first, min(size, total-first)); first += size {
		}
	}
}

// A grid is a launch's groups of threads, with a guess at its time in multiplications of a product.
type grid struct{ x, y, work int }

// valueWork is what moving one value through memory costs, in multiplications.
const valueWork = 128

// overCells suits cell in view.metal.
func overCells(rows, cols int) grid {
	return grid{ints.CeilDiv(cols, threads), ints.CeilDiv(rows, threads/min(max(cols, 1), threads)), rows * cols * valueWork}
}

func overValues(x kernels.Tensor) grid { return overCells(x.Rows, x.Cols) }

func overRows(x kernels.Tensor) grid { return grid{x.Rows, 1, x.Rows * x.Cols * valueWork} }

// overHeads has a SIMD group for each head of each row.
func overHeads(x kernels.Tensor, dim int) grid {
	return grid{ints.CeilDiv(x.Cols/dim, simds), x.Rows, x.Rows * x.Cols * valueWork}
}

// times is the grid of a kernel that does more than move each value once.
func (g grid) times(factor int) grid {
	g.work *= factor
	return g
}

// placement is Placement in view.metal.
type placement struct {
	Offset                     uint64
	Stride, Rows, Cols, Format uint32
}

// A region is bytes of a buffer that a kernel reads one by one. The zero region is left out.
type region struct {
	*block
	offset int
}

func (d *device) launch(kernel string, g grid, args ...any) {
	d.launchIn(msl.Basic, kernel, g, args...)
}

// launchIn takes tensors, regions, and values that are laid out as the kernel's constants are.
func (d *device) launchIn(library msl.Library, kernel string, g grid, args ...any) {
	if g.x*g.y == 0 || d.failed() {
		return
	}
	pipeline, b := d.pipeline(library, kernel), d.batch()
	if b == nil {
		return
	}
	var bound []mtl.Argument
	for _, arg := range args {
		switch operand := arg.(type) {
		case kernels.Tensor:
			bound = append(bound, mtl.Argument{Buffer: d.use(blockOf(operand))})
			arg = placement{uint64(operand.Offset * operand.Format.Size()),
				uint32(operand.Stride), uint32(operand.Rows), uint32(operand.Cols), uint32(operand.Format)}
		case region:
			bound = append(bound, mtl.Argument{Buffer: d.use(operand.block)})
			arg = placement{Offset: uint64(operand.offset), Rows: flag(operand.block != nil)}
		}
		constant, err := binary.Append(nil, binary.LittleEndian, arg)
		if err != nil {
			panic(err)
		}
		bound = append(bound, mtl.Argument{Bytes: constant})
	}
	d.check(b.Dispatch(pipeline, [3]int{g.x, g.y, 1}, bound))
	d.added(g.work)
}

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

func (d *device) pipeline(name msl.Library, kernel string) mtl.Pipeline {
	if d.libraries[name] == nil {
		language := mtl.Language31
		if name == msl.Tensor {
			language = mtl.Language40
		}
		library, err := d.gpu.Compile(sourceOf(name), language)
		if err != nil {
			d.check(fmt.Errorf("the %s kernels do not compile: %w", name, err))
			return mtl.Pipeline{}
		}
		d.libraries[name] = library
	}
	pipeline, err := d.libraries[name].Pipeline(kernel, threads)
	d.check(err)
	return pipeline
}
