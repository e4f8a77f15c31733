package media

import (
	"context"
	"errors"
	"image"
	"image/draw"

	"github.com/disintegration/imaging"
)

const (
	flattenedNote  = "transparency was flattened on white"
	toneMappedNote = "HDR was tone-mapped to standard range; export it in standard range to choose the look yourself"
)

// ReadPicture reads a picture as a viewer shows it: upright, in sRGB, and with
// transparency flattened on white. The notes are warnings for the user.
func ReadPicture(path string) (p *Picture, notes []string, err error) {
	return readPicture(context.Background(), path)
}

func readPicture(ctx context.Context, path string) (p *Picture, notes []string, err error) {
	in, err := openInput(path)
	if err != nil {
		return nil, nil, inFile(path, err)
	}
	defer in.close()
	source, info, err := recognise(ctx, in)
	if picture, ok := source.(still); ok && err == nil {
		p, notes, err = picture.read(ctx)
	} else if err == nil {
		err = errors.New("not a picture, but " + string(info.Kind) + "; choose a picture")
	}
	return p, notes, inFile(path, err)
}

// still is a source that holds a picture.
type still struct {
	*input
	metadata
	size   image.Point // as stored
	decode func(context.Context) (image.Image, error)
}

// open gives an animation the length that it has as a video, if ffmpeg can read it as one.
func (s still) open(ctx context.Context) (source, Info, error) {
	size := s.size
	if !s.crop.Empty() {
		size = s.crop.Size()
	}
	for _, turn := range s.turns {
		if turn.sideways() {
			size.X, size.Y = size.Y, size.X
		}
	}
	info := Info{Kind: Image, Width: size.X, Height: size.Y}
	if s.animated {
		if _, moving, err := openWithFFmpeg(ctx, s.input); err == nil && moving.Kind == Video {
			info.Seconds = moving.Seconds
		}
	}
	return s, info, checkPictureSize(s.size.X, s.size.Y)
}

func (s still) read(ctx context.Context) (p *Picture, notes []string, err error) {
	m, err := s.decode(ctx)
	if err != nil {
		return nil, nil, err
	}
	if whole := (image.Rectangle{Max: s.size}); m.Bounds() != whole { // a first frame may fill part of its canvas
		canvas := image.NewNRGBA(whole)
		draw.Draw(canvas, m.Bounds(), m, m.Bounds().Min, draw.Src)
		m = canvas
	}
	m, notes = s.toSRGB(m)
	if !s.crop.Empty() {
		m = imaging.Crop(m, s.crop)
	}
	for _, turn := range s.turns {
		m = turn.undo(m)
	}
	p, transparent := flatten(m)
	if transparent {
		notes = append(notes, s.note(flattenedNote))
	}
	if s.animated {
		notes = append(notes, s.note("the picture is animated, and only its first frame is used"))
	}
	return p, notes, nil
}

func (s still) toSRGB(m image.Image) (_ image.Image, notes []string) {
	if s.space.isHDR() {
		notes = append(notes, s.note(toneMappedNote))
	} else if len(s.profile) > 0 {
		converted, err := applyProfile(m, s.profile)
		if err != nil {
			return m, []string{s.note("the colour profile was ignored, as %v; export the picture in sRGB if its colours look wrong", err)}
		}
		return converted, nil
	}
	if _, inks := m.(*image.CMYK); !inks && s.space != (colourSpace{}) {
		m = recolour(m, s.space.converter())
	}
	return m, notes
}

func (s still) frames(ctx context.Context, sink *frameSink) ([]string, error) {
	if !s.animated {
		return nil, errors.New("is a picture, not a video; give it as an image")
	}
	moving, _, err := openWithFFmpeg(ctx, s.input)
	if err != nil {
		return nil, err
	}
	return moving.frames(ctx, sink)
}

func (still) sound(context.Context, soundSink) ([]string, error) {
	return nil, errors.New("is a picture, not a sound; give it as an image")
}
