package measure

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	taper "gonum.org/v1/gonum/dsp/window"

	"github.com/h3studio/h3studio/internal/media"
)

const (
	span = 1024 // samples in one spectrum: 32 ms
	hop  = span / 4
	// floor lies 60 dB under the loudest tone. Differences beneath it are not heard.
	floor = 1e-3
)

// Sounds returns the mean difference of two spectrograms, in decibels, wherever either can be heard.
// Unlike a difference of samples it ignores phase, which any change of settings scrambles.
func Sounds(a, b *media.Sound) float64 {
	length := min(len(a.Left), len(b.Left))
	first, second := spectrogram(a.Cut(0, length)), spectrogram(b.Cut(0, length))
	if slices.Equal(first, second) {
		return 0
	}
	quietest := floor * max(slices.Max(first), slices.Max(second))
	var sum, heard float64
	for i := range first {
		if max(first[i], second[i]) > quietest {
			sum += math.Abs(20 * math.Log10(max(first[i], quietest)/max(second[i], quietest)))
			heard++
		}
	}
	return sum / heard
}

func spectrogram(sound *media.Sound) (magnitudes []float64) {
	fft, samples := fourier.NewFFT(span), make([]float64, span)
	for _, channel := range [][]float32{sound.Left, sound.Right} {
		for start := 0; start+span <= len(channel); start += hop {
			for i := range samples {
				samples[i] = float64(channel[start+i])
			}
			for _, tone := range fft.Coefficients(nil, taper.Hann(samples)) {
				magnitudes = append(magnitudes, cmplx.Abs(tone))
			}
		}
	}
	return magnitudes
}
