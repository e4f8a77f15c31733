// Package cpu runs the Device contract on the host's processor, in float32.
//
// Each operation is cut into tasks for all cores, and has finished when it returns.
package cpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/cpu/internal/simd"
)

type device struct {
	simd    *simd.Set
	options kernels.Options
	memory  pool
	workers []scratch // one for each thread
	shared  scratch   // for what an operation's tasks all read
	err     error

	exactTiles, sparseTiles int64
}

// New returns a device that uses every core, and the widest instructions that they have.
func New(options kernels.Options) kernels.Device {
	return newDevice(options, simd.Supported()[0], runtime.GOMAXPROCS(0))
}

func newDevice(options kernels.Options, set *simd.Set, threads int) *device {
	if options.Precision != kernels.Eighth {
		options.Precision = kernels.Full
	}
	d := &device{simd: set, options: options, workers: make([]scratch, threads)}
	d.ResetUsage()
	return d
}

func (d *device) New(rows, cols int, _ kernels.Format) kernels.Tensor {
	memory := &buffer{}
	if d.err == nil {
		d.err = d.memory.allocate(memory, rows*cols)
	}
	return kernels.Tensor{Memory: memory, Rows: rows, Cols: cols, Stride: cols, Format: kernels.F32}
}

func (d *device) Free(tensors ...kernels.Tensor) {
	for _, t := range tensors {
		if !t.IsZero() {
			d.memory.release(t.Memory.(*buffer))
		}
	}
}

func (d *device) Write(dst kernels.Tensor, values []float32) {
	to, from := view(dst), dense(values, dst.Rows, dst.Cols)
	d.eachBand(to, func(_ *scratch, b band) { to.band(b).set(from.band(b)) })
}

func (d *device) Indices(rows []int32) kernels.Tensor {
	t := d.New(len(rows), 1, kernels.I32)
	t.Format = kernels.I32
	bits := view(t).data
	for i := range bits {
		bits[i] = math.Float32frombits(uint32(rows[i]))
	}
	return t
}

func (d *device) Read(values []float32, x kernels.Tensor) {
	to, from := dense(values, x.Rows, x.Cols), view(x)
	d.eachBand(to, func(_ *scratch, b band) { to.band(b).set(from.band(b)) })
	if d.err != nil {
		clear(to.data)
	}
}

func (d *device) ReadPixels(levels []byte, x kernels.Tensor) {
	levels = levels[:x.Rows*x.Cols]
	from := view(x)
	d.eachBand(from, func(_ *scratch, b band) {
		to := levels[b.first*x.Cols:]
		for values := range from.band(b).lines() {
			for i, value := range values {
				to[i] = level(value)
			}
			to = to[len(values):]
		}
	})
	if d.err != nil {
		clear(levels)
	}
}

func level(value float32) byte {
	switch {
	case value >= 1:
		return 255
	case value > 0:
		// Adding 2²³ rounds to an integer, which lands in the lowest bits.
		return byte(math.Float32bits(float32(255*value) + 1<<23))
	default:
		return 0
	}
}

func (d *device) Sum(dst kernels.Tensor, terms ...kernels.Term) {
	for _, term := range terms {
		mustMatch(dst, term.Rows, term.Cols)
	}
	to := view(dst)
	d.eachBand(to, func(s *scratch, b band) {
		if len(terms) == 1 && terms[0].Scale == 1 {
			to.band(b).set(view(terms[0].Tensor).band(b))
			return
		}
		sum := s.matrix(b.count, to.cols)
		clear(sum.data)
		for _, term := range terms {
			for sums, values := range pairs(sum, view(term.Tensor).band(b)) {
				d.simd.AddScaled(sums, values, term.Scale)
			}
		}
		to.band(b).set(sum)
	})
}

func (d *device) Gather(dst, x, rows kernels.Tensor) {
	mustMatch(dst, rows.Rows, x.Cols)
	to, from, picks := view(dst), view(x), view(rows)
	d.eachBand(to, func(_ *scratch, b band) {
		for i := b.first; i < b.end(); i++ {
			copy(to.row(i), from.row(picks.index(i)))
		}
	})
}

func (d *device) Place(kernels.Place, ...*kernels.Weight) {}

func (d *device) Footprint(...*kernels.Weight) int64 { return 0 }

func (d *device) Sync(ctx context.Context) error {
	if d.err != nil {
		return d.err
	}
	return ctx.Err()
}

func (d *device) Info() kernels.Info {
	return kernels.Info{
		Kind:      "cpu",
		Name:      processorName(),
		Precision: d.options.Precision,
		Details:   []string{"instructions: " + d.simd.Name, fmt.Sprint("threads: ", len(d.workers))},
	}
}

func (d *device) Usage() kernels.Usage {
	peak := d.memory.peak + d.shared.bytes()
	for i := range d.workers {
		peak += d.workers[i].bytes()
	}
	return kernels.Usage{
		Capacity: d.memory.capacity, InUse: d.memory.inUse, Peak: peak,
		ExactTiles: d.exactTiles, SparseTiles: d.sparseTiles,
	}
}

func (d *device) ResetUsage() {
	d.memory.restart(d.options.MemoryLimit)
	d.exactTiles, d.sparseTiles = 0, 0
}

func (d *device) Close() error {
	d.memory.trim(0)
	d.shared = scratch{}
	clear(d.workers)
	d.err = errors.New("the CPU device is closed")
	return nil
}
