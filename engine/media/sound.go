package media

import (
	"context"
	"errors"
	"math"
)

// A Sound is stereo samples, nominally within ±1, at Rate per second.
type Sound struct {
	Left, Right []float32
	Rate        int
}

var errNoSoundtrack = errors.New("the file has no soundtrack; choose one with sound")

// ReadSound reads a sound file, or a video's first soundtrack, at its own rate.
// Mono is duplicated and surround mixed down. Of a very long file only the first
// minutes are read. The notes are warnings for the user.
func ReadSound(ctx context.Context, path string) (s *Sound, notes []string, err error) {
	source, _, err := openSource(ctx, path)
	if err != nil {
		return nil, nil, inFile(path, err)
	}
	defer source.close()
	s, notes, err = source.sound(ctx)
	if err == nil && len(s.Left) == 0 {
		err = errors.New("the sound has no samples; export it again")
	}
	if err != nil {
		return nil, nil, inFile(path, err)
	}
	return s, notes, nil
}

// Seconds returns the length of s.
func (s *Sound) Seconds() float64 { return float64(len(s.Left)) / float64(s.Rate) }

// Cut returns count samples from first on, or as many as there are. They are shared with s.
func (s *Sound) Cut(first, count int) *Sound {
	first = min(max(first, 0), len(s.Left))
	end := first + min(max(count, 0), len(s.Left)-first)
	return &Sound{s.Left[first:end:end], s.Right[first:end:end], s.Rate}
}

// Resample converts s with a Hann-windowed sinc, as torchaudio does by default.
// It returns s itself if the rate fits.
func (s *Sound) Resample(rate int) *Sound {
	if rate == s.Rate {
		return s
	}
	r := newResampler(s.Rate, rate)
	return &Sound{r.apply(s.Left), r.apply(s.Right), rate}
}

// A resampler makes len(phases) new samples out of every period old ones.
type resampler struct {
	period int
	phases []phase
}

// A phase weighs consecutive old samples, counted from the start of a period.
type phase struct {
	first   int
	weights []float32
}

func newResampler(from, to int) resampler {
	const rolloff, zeroCrossings = 0.99, 6
	common := gcd(from, to)
	from, to = from/common, to/common
	band := rolloff * float64(min(from, to))
	reach := int(math.Ceil(zeroCrossings * float64(from) / band))

	phases := make([]phase, to)
	for m := range phases {
		at := float64(float32(m) / float32(to)) // torchaudio rounds this time to float32
		p := phase{m*from/to - reach, make([]float32, 2*reach+2)}
		for i := range p.weights {
			if u := band * (float64(p.first+i)/float64(from) - at); math.Abs(u) < zeroCrossings {
				window := math.Cos(math.Pi * u / (2 * zeroCrossings))
				p.weights[i] = float32(band / float64(from) * sinc(u) * window * window)
			}
		}
		phases[m] = p
	}
	return resampler{from, phases}
}

func (r resampler) apply(old []float32) []float32 {
	fresh := make([]float32, (len(old)*len(r.phases)+r.period-1)/r.period)
	for m := range fresh {
		p := r.phases[m%len(r.phases)]
		first := m/len(r.phases)*r.period + p.first
		sum := 0.0
		for i := max(first, 0); i < min(first+len(p.weights), len(old)); i++ {
			sum += float64(old[i]) * float64(p.weights[i-first])
		}
		fresh[m] = float32(sum)
	}
	return fresh
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
