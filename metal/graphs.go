package metal

import (
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/metal/internal/mtl"
)

// mostGraphs bounds the cache of graphs, which has one for each shape.
const mostGraphs = 512

type graphKey struct {
	mtl.Operation
	format kernels.Format
}

var dataTypes = [...]mtl.DataType{kernels.F32: mtl.Float32, kernels.BF16: mtl.BFloat16, kernels.F16: mtl.Float16}

// runGraph takes tensors for which standsAlone holds, the result last.
func (d *device) runGraph(op mtl.Operation, operands ...kernels.Tensor) {
	if len(d.graphs) >= mostGraphs {
		d.drain()
		d.dropGraphs()
	}
	b := d.batch()
	if b == nil {
		return
	}
	key := graphKey{op, operands[0].Format}
	if d.graphs[key] == nil {
		d.graphs[key] = mtl.NewGraph(op, dataTypes[key.format])
	}
	buffers := make([]*mtl.Buffer, len(operands))
	for i, operand := range operands {
		buffers[i] = d.use(blockOf(operand))
	}
	b.CommitWith(d.graphs[key], buffers...)
	d.committed()
}

// standsAlone reports whether t is dense and starts its buffer, as MPSGraph needs.
func standsAlone(t kernels.Tensor) bool { return t.Offset == 0 && t.Stride == t.Cols }

func (d *device) dropGraphs() {
	for _, graph := range d.graphs {
		graph.Release()
	}
	clear(d.graphs)
}
