package cpu

import "github.com/h3studio/h3studio/kernels"

func (d *device) Finish(y kernels.Tensor, after kernels.Epilogue) kernels.Tensor {
	d.shared.reset()
	end := d.ending(after, y.Rows, y.Cols)
	if d.err == nil {
		d.eachBand(view(y), func(_ *scratch, rows band) { end.finish(view(y).band(rows), rows, band{count: end.result.Cols}) })
	}
	return end.result
}
