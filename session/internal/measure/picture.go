// Package measure says how alike two clips are, in picture and in sound, and whether one looks broken.
package measure

import (
	"math"

	"github.com/h3studio/h3studio/internal/media"
)

// Pictures sums the differences between pairs of frames, over red, green and blue.
type Pictures struct {
	squaredError, levels float64
	similarity, windows  float64
}

// Add takes in two frames of one size.
func (p *Pictures) Add(a, b *media.Picture) {
	var squaredError int64
	for i, level := range a.RGB {
		difference := int64(level) - int64(b.RGB[i])
		squaredError += difference * difference
	}
	p.squaredError += float64(squaredError)
	p.levels += float64(len(a.RGB))

	// Windows overlap by half, so each is four cells of two neighbouring bands.
	var above []moments
	for y := 0; y+cell <= a.Height; y += cell {
		band := bandAt(a, b, y)
		for i := channels; i < len(above); i++ {
			p.similarity += above[i-channels].plus(above[i]).plus(band[i-channels]).plus(band[i]).similarity()
			p.windows++
		}
		above = band
	}
}

// PSNR is the peak signal-to-noise ratio of all frames together, in decibels: +Inf if they are equal.
func (p *Pictures) PSNR() float64 { return 10 * math.Log10(255*255*p.levels/p.squaredError) }

// SSIM is the mean structural similarity of 8x8 windows, as ffmpeg's ssim filter defines it.
func (p *Pictures) SSIM() float64 { return p.similarity / p.windows }

const (
	channels = 3
	cell     = 4
	window   = 4 * cell * cell
)

// moments are sums over the same pixels of two pictures.
type moments struct{ a, b, squares, products int32 }

// bandAt returns the moments of each cell and channel in the rows from y on.
func bandAt(a, b *media.Picture, y int) []moments {
	band := make([]moments, a.Width/cell*channels)
	for row := y; row < y+cell; row++ {
		for x := range a.Width / cell * cell {
			for c := range channels {
				at := (row*a.Width+x)*channels + c
				u, v := int32(a.RGB[at]), int32(b.RGB[at])
				m := &band[x/cell*channels+c]
				*m = m.plus(moments{u, v, u*u + v*v, u * v})
			}
		}
	}
	return band
}

func (m moments) plus(o moments) moments {
	return moments{m.a + o.a, m.b + o.b, m.squares + o.squares, m.products + o.products}
}

func (m moments) similarity() float64 {
	const darkGuard, flatGuard = 0.01 * 0.01 * 255 * 255 / window, 0.03 * 0.03 * 255 * 255
	meanA, meanB := float64(m.a)/window, float64(m.b)/window
	variances := (float64(m.squares) - window*(meanA*meanA+meanB*meanB)) / (window - 1)
	covariance := (float64(m.products) - window*meanA*meanB) / (window - 1)
	brightness := (2*meanA*meanB + darkGuard) / (meanA*meanA + meanB*meanB + darkGuard)
	return brightness * (2*covariance + flatGuard) / (variances + flatGuard)
}
