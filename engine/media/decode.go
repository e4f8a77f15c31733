package media

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"strings"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging registers the other formats
)

var errNotPicture = errors.New("not a picture that can be read; save it as PNG, JPEG, WebP, TIFF, BMP, GIF or PPM")

// ReadPicture reads a picture as a viewer shows it: upright, and with
// transparency flattened on white. The notes are warnings for the user.
func ReadPicture(path string) (p *Picture, notes []string, err error) {
	in, err := openInput(path)
	if err != nil {
		return nil, nil, inFile(path, err)
	}
	defer in.close()

	_, format, err := probePicture(in)
	if err != nil {
		return nil, nil, inFile(path, err)
	}
	decoded, err := imaging.Decode(in.fromStart())
	if err != nil {
		return nil, nil, inFile(path, decodingError(err))
	}
	p, transparent := flatten(readOrientation(in, format).undo(repair(decoded, format)))
	if transparent {
		notes = append(notes, in.note("transparency was flattened on white"))
	}
	return p, notes, nil
}

// probePicture reads a picture's headers only.
func probePicture(in *input) (info Info, format string, err error) {
	const animationFlag = 2
	if in.hasAt(8, "WEBPVP8X") && peek(in, 20, 1)[0]&animationFlag != 0 {
		return Info{}, "", errors.New("animated WebP cannot be read; export one frame as PNG, or all of them as MP4")
	}
	config, format, err := image.DecodeConfig(in.fromStart())
	if errors.Is(err, image.ErrFormat) {
		return Info{}, "", errNotPicture
	}
	if err != nil {
		return Info{}, "", decodingError(err)
	}
	info = Info{Kind: Image, Width: config.Width, Height: config.Height}
	if readOrientation(in, format).sideways() {
		info.Width, info.Height = info.Height, info.Width
	}
	return info, format, checkPictureSize(info.Width, info.Height)
}

// decodingError tells a rare variant of a format from a broken file.
// The decoders share a word for the former, but no type.
func decodingError(err error) error {
	if strings.Contains(err.Error(), "unsupported") {
		return fmt.Errorf("this kind of picture cannot be read (%w); export it as PNG", err)
	}
	return damaged("picture", err)
}

// repair mends the decoded images that imaging would crash on or misread.
func repair(decoded image.Image, format string) image.Image {
	switch m := decoded.(type) {
	case *image.Paletted:
		// An index past the palette panics in one of imaging's goroutines, beyond recover.
		for len(m.Palette) < 256 {
			m.Palette = append(m.Palette, color.Black)
		}
	case *image.YCbCr:
		if format == "webp" {
			widenToFullRange(m)
		}
	case *image.NYCbCrA:
		widenToFullRange(&m.YCbCr)
	}
	return decoded
}

// widenToFullRange rescales lossy WebP's video levels, which image.YCbCr takes for JPEG's.
func widenToFullRange(m *image.YCbCr) {
	for i, y := range m.Y {
		m.Y[i] = clampByte(((int(y)-16)*255 + 219/2) / 219)
	}
	for _, plane := range [][]byte{m.Cb, m.Cr} {
		for i, c := range plane {
			plane[i] = clampByte(((int(c)-128)*255 + 128*224 + 224/2) / 224)
		}
	}
}

// flatten lays m over white, and reports whether any white shows through.
func flatten(m image.Image) (p *Picture, transparent bool) {
	if p, ok := m.(*Picture); ok {
		return p, false
	}
	straight := imaging.Clone(m)
	p = NewPicture(straight.Rect.Dx(), straight.Rect.Dy())
	for i := range p.Width * p.Height {
		to, from := p.RGB[3*i:3*i+3], straight.Pix[4*i:4*i+4]
		to[0], to[1], to[2] = from[0], from[1], from[2]
		if alpha := int(from[3]); alpha < 255 {
			transparent = true
			for c, level := range to {
				to[c] = byte((int(level)*alpha + 255*(255-alpha) + 127) / 255)
			}
		}
	}
	return p, transparent
}

func clampByte(level int) byte { return byte(min(max(level, 0), 255)) }
