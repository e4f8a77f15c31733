package media

import (
	"math"
	"runtime"
	"sync"
)

// Resize scales p exactly as Pillow's Lanczos filter does. It returns p itself if the size fits.
func (p *Picture) Resize(width, height int) *Picture { return lanczos.resize(p, width, height) }

// ResizeBicubic scales p exactly as PyTorch's antialiased bicubic filter does on
// 8-bit pictures, which Qwen's processors use. It returns p itself if the size fits.
func ResizeBicubic(p *Picture, width, height int) *Picture { return bicubic.resize(p, width, height) }

// A filter resamples in fixed point: across, then down, rounding to 8 bits after each.
type filter struct {
	radius     float64
	weigh      func(distance float64) float64
	weightBits int // the largest weight must fit a signed integer this wide
}

var (
	lanczos = filter{3, func(u float64) float64 { return sinc(u) * sinc(u/3) }, 32}
	bicubic = filter{2, catmullRom, 16}
)

func sinc(u float64) float64 {
	if u == 0 {
		return 1
	}
	return math.Sin(math.Pi*u) / (math.Pi * u)
}

func catmullRom(u float64) float64 {
	if u < 1 {
		return (1.5*u-2.5)*u*u + 1
	}
	return ((-0.5*u+2.5)*u-4)*u + 2
}

// taps are the weights of the consecutive source pixels that make one new pixel.
type taps struct {
	first   int
	weights []int32
}

func (f filter) resize(p *Picture, width, height int) *Picture {
	if width != p.Width {
		p = f.across(p, width)
	}
	if height != p.Height {
		p = f.down(p, height)
	}
	return p
}

func (f filter) across(p *Picture, width int) *Picture {
	columns, shift := f.plan(p.Width, width)
	out := NewPicture(width, p.Height)
	inBands(p.Height, func(top, bottom int) {
		for y := top; y < bottom; y++ {
			from, to := p.row(y), out.row(y)
			for x, column := range columns {
				r, g, b := column.sum(from)
				to[3*x], to[3*x+1], to[3*x+2] = toLevel(r, shift), toLevel(g, shift), toLevel(b, shift)
			}
		}
	})
	return out
}

func (t taps) sum(row []byte) (r, g, b int32) {
	row = row[3*t.first:]
	for i, weight := range t.weights {
		pixel := row[3*i : 3*i+3 : 3*i+3]
		r += weight * int32(pixel[0])
		g += weight * int32(pixel[1])
		b += weight * int32(pixel[2])
	}
	return r, g, b
}

func (f filter) down(p *Picture, height int) *Picture {
	rows, shift := f.plan(p.Height, height)
	out := NewPicture(p.Width, height)
	inBands(height, func(top, bottom int) {
		sums := make([]int32, 3*p.Width)
		for y := top; y < bottom; y++ {
			clear(sums)
			for i, weight := range rows[y].weights {
				for x, level := range p.row(rows[y].first + i)[:len(sums)] {
					sums[x] += weight * int32(level)
				}
			}
			to := out.row(y)
			for x, sum := range sums {
				to[x] = toLevel(sum, shift)
			}
		}
	})
	return out
}

func toLevel(sum int32, shift uint) byte { return clampByte(int((sum + 1<<(shift-1)) >> shift)) }

// plan returns the taps of each new pixel along one axis, scaled by 2^shift.
func (f filter) plan(from, to int) (all []taps, shift uint) {
	all = make([]taps, to)
	exact := make([][]float64, to)
	largest := 0.0
	for i := range all {
		all[i].first, exact[i] = f.weights(i, from, to)
		for _, weight := range exact[i] {
			largest = max(largest, weight)
		}
	}
	shift = 22 // leaves 8 bits for the level and 2 for overshoot
	for math.Round(math.Ldexp(largest, int(shift))) >= math.Ldexp(1, f.weightBits-1) {
		shift--
	}
	for i, weights := range exact {
		for _, weight := range weights {
			all[i].weights = append(all[i].weights, int32(math.Round(math.Ldexp(weight, int(shift)))))
		}
	}
	return all, shift
}

// weights returns those of new pixel i, summing to 1, and the first source pixel they apply to.
func (f filter) weights(i, from, to int) (first int, weights []float64) {
	step := float64(from) / float64(to)
	spread := max(step, 1)
	// The conversions keep arm64 from fusing these products into the sums below.
	centre, reach := float64((float64(i)+0.5)*step), float64(f.radius*spread)
	first = max(int(centre-reach+0.5), 0)
	weights = make([]float64, min(int(centre+reach+0.5), from)-first)
	total := 0.0
	for x := range weights {
		if distance := math.Abs((float64(first+x) - centre + 0.5) / spread); distance < f.radius {
			weights[x] = f.weigh(distance)
			total += weights[x]
		}
	}
	for x := range weights {
		weights[x] /= total
	}
	return first, weights
}

// inBands shares rows out among the cores.
func inBands(rows int, work func(top, bottom int)) {
	const fewestRows = 32
	bands := max(min(runtime.GOMAXPROCS(0), rows/fewestRows), 1)
	var running sync.WaitGroup
	for i := range bands {
		running.Go(func() { work(i*rows/bands, (i+1)*rows/bands) })
	}
	running.Wait()
}
