package kernels

// A Grid is a size or a step along time, height and width. Cells run by time, then y, then x.
// A one-dimensional signal lies along the width.
type Grid [3]int

// Cells is the grid's volume.
func (g Grid) Cells() int { return g[0] * g[1] * g[2] }

// ConvShape places a convolution's window. Taps run in the order of Kernel's cells, and within a
// weight's row each tap has its channels together.
type ConvShape struct {
	In, Kernel Grid
	// Stride and Dilation read 0 as 1.
	Stride, Dilation Grid
	// Before and After are the padding on each side.
	Before, After Grid
	// Reflect mirrors height and width about their edge cells, where otherwise there are zeros.
	// Time is always padded with zeros.
	Reflect bool
}

// Steps returns the stride and the dilation along an axis.
func (s ConvShape) Steps(axis int) (stride, dilation int) {
	return max(s.Stride[axis], 1), max(s.Dilation[axis], 1)
}

// Out is the grid of the result.
func (s ConvShape) Out() Grid {
	var out Grid
	for axis := range out {
		stride, dilation := s.Steps(axis)
		reach := dilation*(s.Kernel[axis]-1) + 1
		out[axis] = (s.Before[axis]+s.In[axis]+s.After[axis]-reach)/stride + 1
	}
	return out
}
