package measure

import (
	"fmt"
	"math"
	"slices"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/ints"
	"github.com/h3studio/h3studio/internal/media"
)

const (
	// A grid is the mean red, green and blue of each cell of a frame, with this many cells to a side.
	gridSide = 16
	// A frame is blank if no channel varies by more than this many levels over the whole of it.
	blankRange = 12
	// A flash lies at least flashLevels from the frames on both sides, and flashRatio times as far as those do
	// from each other. A cut is far from one side only.
	flashLevels, flashRatio = 20, 4
	// silentPeak is 60 dB under full scale.
	silentPeak = 1e-3
)

type grid [gridSide * gridSide * channels]float64

// Flaws watches one clip for the signs of a run that went wrong without failing.
type Flaws struct {
	// KeptSound is set if the sound is a source's, whose silence is no fault of the run.
	KeptSound bool

	frames       int
	before, last *grid
	flashes      []int
	// blank is the run of blank frames that ends at the last one, and longest the longest so far.
	blank, longest frameRange
	audible        bool
}

type frameRange struct{ first, frames int }

// AddFrame takes in the next frame.
func (f *Flaws) AddFrame(frame *media.Picture) {
	next, spread := gridOf(frame)
	f.blank.frames++
	if spread > blankRange {
		f.blank = frameRange{first: f.frames + 1}
	} else if f.blank.frames > f.longest.frames {
		f.longest = f.blank
	}
	if f.before != nil && isFlash(f.before, f.last, next) {
		f.flashes = append(f.flashes, f.frames-1)
	}
	f.before, f.last = f.last, next
	f.frames++
}

func isFlash(before, frame, after *grid) bool {
	return min(before.distance(frame), frame.distance(after)) > max(flashLevels, flashRatio*before.distance(after))
}

// AddSound takes in the next block of sound. It never fails.
func (f *Flaws) AddSound(block *media.Sound) error {
	f.audible = f.audible || !silent(block.Left) || !silent(block.Right)
	return nil
}

// Warnings describes what was seen and heard. Blank frames that last under a second pass for a fade.
func (f *Flaws) Warnings() (warnings []string) {
	const remedy = ": unless the prompt asks for that, try another seed or exact settings, " +
		"and run `h3studio doctor` if it happens again"
	if blank := f.longest; blank.frames == f.frames {
		warnings = append(warnings, "the picture is blank throughout"+remedy)
	} else if blank.frames >= engine.FPS {
		last := blank.first + blank.frames - 1
		warnings = append(warnings,
			fmt.Sprintf("the picture is blank from frame %d to %d%s", blank.first, last, remedy))
	}
	if count := len(f.flashes); count == 1 {
		warnings = append(warnings, fmt.Sprintf("frame %d is a one-frame flash%s", f.flashes[0], remedy))
	} else if count > 1 {
		warnings = append(warnings,
			fmt.Sprintf("there are %d one-frame flashes, from frame %d on%s", count, f.flashes[0], remedy))
	}
	if !f.audible && !f.KeptSound {
		warnings = append(warnings, "the sound is silent"+remedy)
	}
	return warnings
}

// silent goes by the swing of the samples, since a constant offset is not heard.
func silent(samples []float32) bool {
	return len(samples) == 0 || slices.Max(samples)-slices.Min(samples) < 2*silentPeak
}

// gridOf also returns the widest range of levels that a channel has.
func gridOf(frame *media.Picture) (s *grid, spread int) {
	s = new(grid)
	// Every pixel of a small frame is looked at, and of a large one about 256 rows and columns.
	stride := max(1, min(frame.Width, frame.Height)/256)
	var pixels [gridSide * gridSide]float64
	lowest, highest := [channels]byte{255, 255, 255}, [channels]byte{}
	for y := 0; y < frame.Height; y += stride {
		line := frame.RGB[y*frame.Width*channels:][:frame.Width*channels]
		for cell := range gridSide {
			at := y*gridSide/frame.Height*gridSide + cell
			first := ints.RoundUp(ints.CeilDiv(cell*frame.Width, gridSide), stride)
			end := ints.CeilDiv((cell+1)*frame.Width, gridSide)
			pixels[at] += float64(ints.CeilDiv(max(end-first, 0), stride))
			for c := range channels {
				sum := 0
				low, high := int(lowest[c]), int(highest[c])
				for i := first*channels + c; i < end*channels; i += stride * channels {
					level := int(line[i])
					sum += level
					low, high = min(low, level), max(high, level)
				}
				s[at*channels+c] += float64(sum)
				lowest[c], highest[c] = byte(low), byte(high)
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

// distance returns the mean difference from another grid, in levels.
func (s *grid) distance(other *grid) (sum float64) {
	for i := range s {
		sum += math.Abs(s[i] - other[i])
	}
	return sum / float64(len(s))
}
