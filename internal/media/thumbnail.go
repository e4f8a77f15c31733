package media

import (
	"context"
	"fmt"
	"image"
)

// Thumbnail returns a picture, a video's first frame or a sound's waveform, at most longSide
// pixels wide and high.
func Thumbnail(ctx context.Context, path string, longSide int) (*Picture, error) {
	file, err := Probe(ctx, path)
	if err != nil {
		return nil, err
	}
	var picture *Picture
	switch file.Kind {
	case Audio:
		var sound *Sound
		if sound, _, err = ReadSound(ctx, path); err == nil {
			picture = waveform(sound, image.Pt(512, 192))
		}
	case Video:
		picture, err = ReadFrame(ctx, path, 0)
	default:
		picture, _, err = ReadPicture(path)
	}
	if err != nil {
		return nil, err
	}
	return picture.Shrink(longSide), nil
}

// ReadFrame returns one frame of a video, counted from 0.
func ReadFrame(ctx context.Context, clip string, index int) (frame *Picture, err error) {
	count := 0
	_, err = ReadVideo(ctx, clip, index+1, func(p *Picture) error {
		frame, count = p, count+1
		return nil
	})
	if err == nil && count <= index {
		return nil, fmt.Errorf("%s ends after %d frames", clip, count)
	}
	return frame, err
}

// Shrink fits p within longSide pixels, if that is above zero.
func (p *Picture) Shrink(longSide int) *Picture {
	longest := max(p.Width, p.Height)
	if longSide <= 0 || longest <= longSide {
		return p
	}
	side := func(n int) int { return max(1, (n*longSide+longest/2)/longest) }
	return p.Resize(side(p.Width), side(p.Height))
}
