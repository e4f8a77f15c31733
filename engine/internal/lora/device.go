package lora

import "github.com/h3studio/h3studio/kernels"

// A Device adds terms to another's products, so that neither the networks nor the devices know of adapters.
type Device struct {
	kernels.Device
	Terms Terms
}

// Linear implements kernels.Device.
func (d Device) Linear(x kernels.Tensor, w *kernels.Weight, before kernels.Prologue, after kernels.Epilogue) kernels.Tensor {
	term, adapted := d.Terms[w]
	if !adapted {
		return d.Device.Linear(x, w, before, after)
	}
	y := d.Device.Linear(x, w, before, nil)
	narrow := d.Device.Linear(x, term.Down, before, nil)
	d.Device.Linear(narrow, term.Up, nil, kernels.Add{To: y})
	d.Free(narrow)
	if after == nil {
		return y
	}
	defer d.Free(y)
	return d.Finish(y, after)
}
