package media

import (
	"fmt"
	"time"
)

// The limits on what is read, which docs/media.md states.
const (
	maxSide        = 1<<16 - 1
	maxPixels      = 1 << 27 // admits a 108-megapixel camera's picture
	maxFramePixels = 1 << 26 // admits 8K video

	maxSoundSeconds = 300 // for a sound that is held whole
	maxSoundSamples = 1 << 24

	maxMetadata = 8 << 20  // bytes of a colour profile, a comment or a HEIF index
	maxParts    = 1 << 18  // boxes, chunks or segments that are looked at in a row
	maxReport   = 64 << 20 // bytes from ffprobe

	patienceTicks = 30 // for which ffmpeg may do nothing
)

// tick is the unit of patience. Counting ticks, rather than setting one deadline, forgives the time
// for which this process was suspended.
var tick = time.Second

func checkSize(what string, width, height, mostPixels int) error {
	if min(width, height) < 1 || max(width, height) > maxSide || width*height > mostPixels {
		return fmt.Errorf("a %s of %dx%d cannot be used; export it at under %d megapixels and %d pixels a side",
			what, width, height, mostPixels/1_000_000, maxSide)
	}
	return nil
}

func checkPictureSize(width, height int) error { return checkSize("picture", width, height, maxPixels) }
