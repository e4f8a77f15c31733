package measure

import (
	"fmt"
	"math"
	"slices"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/media"
)

const (
	// A sketch is the mean red, green and blue of each cell of a grid with this many to a side.
	sketchSide = 16
	// A frame is blank if no channel varies by more than this many levels over the whole of it.
	blankRange = 12
	// A flash lies at least flashLevels from the frames on both sides, and flashRatio times as far as those do
	// from each other. A cut is far from one side only.
	flashLevels, flashRatio = 20, 4
	// silentPeak is 60 dB under full scale.
	silentPeak = 1e-3
)

type sketch [sketchSide * sketchSide * channels]float64

// Flaws watches one clip for the signs of a run that went wrong without failing.
type Flaws struct {
	frames       int
	before, last *sketch
	flashes      []int
	// blank is the run of blank frames that ends at the last one, and longest the longest so far.
	blank, longest stretch
	audible        bool
}

type stretch struct{ first, frames int }

// Add takes in the next frame.
func (f *Flaws) Add(frame *media.Picture) {
	next, spread := sketchOf(frame)
	if f.blank.frames++; spread > blankRange {
		f.blank = stretch{first: f.frames + 1}
	} else if f.blank.frames > f.longest.frames {
		f.longest = f.blank
	}
	if f.before != nil && min(f.before.from(f.last), f.last.from(next)) > max(flashLevels, flashRatio*f.before.from(next)) {
		f.flashes = append(f.flashes, f.frames-1)
	}
	f.before, f.last = f.last, next
	f.frames++
}

// Hear takes in the next block of sound. It never fails.
func (f *Flaws) Hear(block *media.Sound) error {
	f.audible = f.audible || !silent(block.Left) || !silent(block.Right)
	return nil
}

// Warnings describes what was seen and heard. Blank frames that last under a second pass for a fade.
func (f *Flaws) Warnings() (warnings []string) {
	const remedy = ": unless the prompt asks for that, try another seed or exact settings, and run `h3studio doctor` if it happens again"
	if blank := f.longest; blank.frames == f.frames {
		warnings = append(warnings, "the picture is blank throughout"+remedy)
	} else if blank.frames >= engine.FPS {
		warnings = append(warnings, fmt.Sprintf("the picture is blank from frame %d to %d%s", blank.first, blank.first+blank.frames-1, remedy))
	}
	if count := len(f.flashes); count == 1 {
		warnings = append(warnings, fmt.Sprintf("frame %d is a one-frame flash%s", f.flashes[0], remedy))
	} else if count > 1 {
		warnings = append(warnings, fmt.Sprintf("there are %d one-frame flashes, from frame %d on%s", count, f.flashes[0], remedy))
	}
	if !f.audible {
		warnings = append(warnings, "the sound is silent"+remedy)
	}
	return warnings
}

// silent goes by the swing of the samples, since a constant offset is not heard.
func silent(samples []float32) bool {
	return len(samples) == 0 || slices.Max(samples)-slices.Min(samples) < 2*silentPeak
}

// sketchOf also returns the widest range of levels that a channel has.
func sketchOf(frame *media.Picture) (s *sketch, spread int) {
	s = new(sketch)
	// Every pixel of a small frame is looked at, and of a large one about 256 rows and columns.
	stride := max(1, min(frame.Width, frame.Height)/256)
	var pixels [sketchSide * sketchSide]float64
	lowest, highest := [channels]byte{255, 255, 255}, [channels]byte{}
	for y := 0; y < frame.Height; y += stride {
		for x := 0; x < frame.Width; x += stride {
			at := y*sketchSide/frame.Height*sketchSide + x*sketchSide/frame.Width
			pixels[at]++
			for c, level := range frame.RGB[(y*frame.Width+x)*channels:][:channels] {
				s[at*channels+c] += float64(level)
				lowest[c], highest[c] = min(lowest[c], level), max(highest[c], level)
			}
		}
	}
	for i := range s {
		s[i] /= max(1, pixels[i/channels])
	}
	for c := range channels {
		spread = max(spread, int(highest[c])-int(lowest[c]))
	}
	return s, spread
}

// from returns the mean difference from another sketch, in levels.
func (s *sketch) from(other *sketch) (sum float64) {
	for i := range s {
		sum += math.Abs(s[i] - other[i])
	}
	return sum / float64(len(s))
}
