package session

import (
	"context"
	"fmt"
	"image"

	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/session/internal/montage"
)

// A File describes a picture, a video or a sound on this machine, as a viewer shows it.
type File = media.Info

// Probe describes a file from its headers. A folder of numbered pictures is a video.
func Probe(ctx context.Context, path string) (File, error) { return media.Probe(ctx, path) }

// FileThumbnail returns a picture, a video's first frame or a sound's waveform, at most longSide
// pixels wide and high.
func FileThumbnail(ctx context.Context, path string, longSide int) (*Picture, error) {
	file, err := Probe(ctx, path)
	if err != nil {
		return nil, err
	}
	var picture *Picture
	switch file.Kind {
	case Audio:
		var sound *media.Sound
		if sound, _, err = media.ReadSound(ctx, path); err == nil {
			picture = montage.Waveform(sound, image.Pt(512, 192))
		}
	case Video:
		picture, err = frameOf(ctx, path, 0)
	default:
		picture, _, err = media.ReadPicture(path)
	}
	if err != nil {
		return nil, err
	}
	return shrink(picture, longSide), nil
}

func frameOf(ctx context.Context, clip string, index int) (frame *Picture, err error) {
	count := 0
	_, err = media.ReadVideo(ctx, clip, index+1, func(p *Picture) error {
		frame, count = p, count+1
		return nil
	})
	if err == nil && count <= index {
		return nil, fmt.Errorf("%s ends after %d frames", clip, count)
	}
	return frame, err
}

// shrink fits p within longSide pixels, if that is above zero.
func shrink(p *Picture, longSide int) *Picture {
	longest := max(p.Width, p.Height)
	if longSide <= 0 || longest <= longSide {
		return p
	}
	side := func(n int) int { return max(1, (n*longSide+longest/2)/longest) }
	return p.Resize(side(p.Width), side(p.Height))
}
