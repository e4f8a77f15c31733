package audiovae

import (
	"math"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/weights"
	"github.com/h3studio/h3studio/internal/ints"
	"github.com/h3studio/h3studio/kernels"
)

// A conv runs along the rows of a signal.
type conv struct {
	w                               *kernels.Weight
	taps, stride, dilation, padding int
}

func (c conv) forward(d kernels.Device, x kernels.Tensor, before kernels.Prologue, after kernels.Epilogue) kernels.Tensor {
	padding := kernels.Grid{0, 0, c.padding}
	return d.Conv(x, c.w, kernels.ConvShape{
		In: kernels.Grid{1, 1, x.Rows}, Kernel: kernels.Grid{1, 1, c.taps},
		Stride: kernels.Grid{1, 1, c.stride}, Dilation: kernels.Grid{1, 1, c.dilation}, Before: padding, After: padding,
	}, before, after)
}

// bindConv binds a convolution that keeps its signal's length.
func bindConv(b weights.Binder, out, in, taps, dilation int) conv {
	c := bindUnbiased(b, out, in, taps, dilation)
	b.Biased(c.w, b.Vector("bias", out))
	return c
}

func bindUnbiased(b weights.Binder, out, in, taps, dilation int) conv {
	return conv{w: b.ChannelsLast(bindNormalised(b, out, in, taps), in), taps: taps, dilation: dilation, padding: dilation * (taps - 1) / 2}
}

// bindNormalised folds weight normalisation: each row of weight_v is scaled to the length in weight_g.
// ComfyUI's file has it folded already.
func bindNormalised(b weights.Binder, rows, channels, taps int) *kernels.Weight {
	if b.Has("weight") {
		return b.Matrix("weight", rows, channels, taps)
	}
	direction, length := b.Matrix("weight_v", rows, channels, taps), b.Vector("weight_g", rows, 1, 1)
	return b.Compute(rows, channels*taps, func() []float32 {
		values := direction.Values()
		for i, length := range length.Values() {
			row, squared := values[i*direction.Cols:][:direction.Cols], 0.0
			for _, v := range row {
				squared += float64(v) * float64(v)
			}
			scale := length / float32(math.Sqrt(squared))
			for j := range row {
				row[j] *= scale
			}
		}
		return values
	}, direction, length)
}

// bindUpsampler binds a transposed convolution as a plain one with rate times the channels: each
// run of out is one of the samples that an input row becomes.
func bindUpsampler(b weights.Binder, in, out, rate int) conv {
	kernel := kernelLength(b, 2*rate-rate%2)
	padding := (kernel - rate) / 2
	reach := ints.CeilDiv(padding, rate)
	taps := 2*reach + 1
	transposed, bias := bindNormalised(b, in, out, kernel), b.Vector("bias", out)
	w := b.Compute(rate*out, taps*in, func() []float32 {
		stored, values := transposed.Values(), make([]float32, rate*out*taps*in)
		for row := range rate * out {
			for tap := range taps {
				if at := row/out + padding + rate*(reach-tap); at >= 0 && at < kernel {
					for channel := range in {
						values[(row*taps+tap)*in+channel] = stored[(channel*out+row%out)*kernel+at]
					}
				}
			}
		}
		return values
	}, transposed)
	b.Biased(w, b.Compute(1, rate*out, func() []float32 { return slices.Repeat(bias.Values(), rate) }, bias))
	return conv{w: w, taps: taps, padding: reach}
}

// mapped returns a vector with change applied to each of its values.
func mapped(b weights.Binder, vector *kernels.Weight, change func(float32) float32) *kernels.Weight {
	return b.Compute(1, vector.Cols, func() []float32 {
		values := vector.Values()
		for i, v := range values {
			values[i] = change(v)
		}
		return values
	}, vector)
}

func reciprocal(x float32) float32 { return 1 / (x + 1e-9) }

func exp(x float32) float32 { return float32(math.Exp(float64(x))) }

// bindSnake binds the encoder's snake, whose one parameter is stored as it is.
func bindSnake(b weights.Binder, width int) kernels.Snake {
	gain := mapped(b, b.Vector("alpha", 1, width, 1), reciprocal)
	return kernels.Snake{Frequency: b.Vector("alpha", 1, width, 1), Gain: gain}
}

// bindSmoothSnake binds the decoder's snake, whose two parameters are stored as logarithms.
func bindSmoothSnake(b weights.Binder, width int) kernels.SmoothSnake {
	return kernels.SmoothSnake{
		Snake: kernels.Snake{
			Frequency: mapped(b, b.Vector("act.alpha", width), exp),
			Gain:      mapped(b, b.Vector("act.beta", width), func(beta float32) float32 { return reciprocal(exp(beta)) }),
		},
		Up:   b.Vector("upsample.filter", 1, 1, 12),
		Down: b.Vector("downsample.lowpass.filter", 1, 1, 12),
	}
}

// A unit is a residual pair of convolutions, each behind a snake.
type unit struct {
	snake1, snake2 kernels.Prologue
	conv1, conv2   conv
}

// forward updates x in place.
func (u unit) forward(d kernels.Device, x kernels.Tensor) {
	h := u.conv1.forward(d, x, u.snake1, nil)
	u.conv2.forward(d, h, u.snake2, kernels.Add{To: x})
	d.Free(h)
}

// replace frees x and makes next its new value.
func replace(d kernels.Device, x *kernels.Tensor, next kernels.Tensor) {
	d.Free(*x)
	*x = next
}
