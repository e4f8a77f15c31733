package cuda

import "github.com/h3studio/h3studio/kernels"

func (d *device) Finish(y kernels.Tensor, after kernels.Epilogue) kernels.Tensor {
	defer d.enter()()
	out, _ := d.result(y.Rows, form{Weight: &kernels.Weight{Rows: y.Cols}, format: y.Format}, after)
	d.finish(out, product{raw: y}, after)
	return out
}
