package media

import (
	"context"
	"errors"
	"image"
	"image/draw"
	"slices"
	"strings"

	"github.com/disintegration/imaging"

	"github.com/h3studio/h3studio/internal/media/binfile"
	"github.com/h3studio/h3studio/internal/media/colour"
	"github.com/h3studio/h3studio/internal/media/imagemeta"
)

const (
	flattenedNote     = "transparency was flattened on white"
	toneMappedNote    = "HDR was tone-mapped to standard range; export it in standard range to choose the look yourself"
	badProfileNote    = "the colour profile was ignored, as %v; export the picture in sRGB if its colours look wrong"
	cutShortNote      = "the file is cut short, so its end is missing; copy it again to use all of it"
	partlyDamagedNote = "the file is damaged in part (%v); what could be decoded is used"
)

// HadTransparency reports whether what was read with those notes was flattened.
func HadTransparency(notes []string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.HasSuffix(note, flattenedNote) })
}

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
	imagemeta.Metadata
	size   image.Point // as stored
	decode func(context.Context) (image.Image, error)

	// An animation has seconds, and plays as a video.
	seconds float64
	play    func(context.Context, *frameSink) ([]string, error)
}

func (s still) open() (source, Info, error) {
	size := s.size
	if !s.Crop.Empty() {
		size = s.Crop.Size()
	}
	for _, turn := range s.Turns {
		if turn.Sideways() {
			size.X, size.Y = size.Y, size.X
		}
	}
	info := Info{Kind: Image, Width: size.X, Height: size.Y, Seconds: s.seconds}
	return s, info, binfile.CheckPictureSize(s.size)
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
	p, notes = s.asShown(m)
	if s.seconds > 0 {
		notes = append(notes, s.note("the picture is animated, and only its first frame is used"))
	}
	return p, notes, nil
}

// asShown applies the metadata to stored pixels, and flattens them.
func (s still) asShown(m image.Image) (*Picture, []string) {
	m, notes := s.toSRGB(m)
	if !s.Crop.Empty() {
		m = imaging.Crop(m, s.Crop)
	}
	for _, turn := range s.Turns {
		m = turn.Undo(m)
	}
	p, transparent := flatten(m)
	if transparent {
		notes = append(notes, s.note(flattenedNote))
	}
	return p, notes
}

func (s still) toSRGB(m image.Image) (_ image.Image, notes []string) {
	if s.Space.IsHDR() {
		notes = append(notes, s.note(toneMappedNote))
	} else if len(s.Profile) > 0 {
		converted, err := colour.ApplyProfile(m, s.Profile)
		if err != nil {
			return m, []string{s.note(badProfileNote, err)}
		}
		return converted, nil
	}
	if _, inks := m.(*image.CMYK); !inks && s.Space != colour.SRGB {
		m = s.Space.Converter().Apply(m)
	}
	return m, notes
}

func (s still) frames(ctx context.Context, sink *frameSink) ([]string, error) {
	if s.seconds == 0 {
		return nil, errors.New("is a picture, not a video; give it as an image")
	}
	return s.play(ctx, sink)
}

func (still) sound(context.Context, soundSink) ([]string, error) {
	return nil, errors.New("is a picture, not a sound; give it as an image")
}
