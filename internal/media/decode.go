package media

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif"
	"io"
	"strings"

	_ "golang.org/x/image/bmp"
)

// densest bounds how many pixels a byte of each format can stand for. A header that claims more is
// refused before it can take memory.
var densest = map[string]int64{"ppm": 1, "bmp": 8, "jpeg": 1024, "png": 8 * 1032}

// openPicture reads the headers of a picture that Go can decode. It gives image.ErrFormat for any other file.
func openPicture(ctx context.Context, in *input) (source, Info, error) {
	if isTIFF(in) {
		if err := checkTIFF(in.SectionReader); err != nil {
			return nil, Info{}, err
		}
	}
	config, format, err := measurePicture(in)
	if errors.Is(err, image.ErrFormat) {
		return nil, Info{}, err
	} else if err != nil {
		return openRarePicture(ctx, in, err)
	}
	if err := checkStoredSize(config, format, in.Size()); err != nil {
		return nil, Info{}, err
	}
	s := still{input: in, metadata: readMetadata(in.SectionReader, format), size: image.Pt(config.Width, config.Height)}
	s.decode = func(ctx context.Context) (image.Image, error) {
		m, err := decodePicture(in.SectionReader, format)
		if err == nil {
			return m, nil
		}
		rare, _, err := openRarePicture(ctx, in, err)
		if err != nil {
			return nil, err
		}
		return rare.(still).decode(ctx)
	}
	return s.open(ctx)
}

func checkStoredSize(config image.Config, format string, bytes int64) error {
	if err := checkPictureSize(config.Width, config.Height); err != nil {
		return err
	}
	if most, bounded := densest[format]; bounded && int64(config.Width*config.Height) > most*bytes {
		return damaged("picture", fmt.Errorf("%d bytes cannot hold %dx%d", bytes, config.Width, config.Height))
	}
	return nil
}

// openRarePicture turns to ffmpeg for a variant that Go's decoder refused, unless the file is broken.
// The decoders share a word for the former, but no type.
func openRarePicture(ctx context.Context, in *input, refusal error) (source, Info, error) {
	if !strings.Contains(refusal.Error(), "unsupported") {
		return nil, Info{}, damaged("picture", refusal)
	}
	if source, info, err := openWithFFmpeg(ctx, in); err == nil && info.Kind == Image {
		return source, info, nil
	}
	advice := "export it as PNG"
	if _, err := ffprobePath(); err != nil {
		advice += ", or " + installFFmpeg
	}
	return nil, Info{}, fmt.Errorf("this kind of picture cannot be read (%w); %s", refusal, advice)
}

func measurePicture(in *input) (config image.Config, format string, err error) {
	if isTIFF(in) {
		config, err = measureTIFF(in.SectionReader)
		return config, "tiff", err
	}
	return image.DecodeConfig(in.fromStart())
}

func decodePicture(file *io.SectionReader, format string) (m image.Image, err error) {
	switch format {
	case "webp":
		m, err = decodeWebP(file)
	case "tiff":
		m, err = decodeTIFF(file)
	default:
		m, _, err = image.Decode(section(file, 0, file.Size()))
	}
	return withFullPalette(m), err
}

// withFullPalette keeps an index past the palette from panicking in one of imaging's goroutines, beyond recover.
func withFullPalette(m image.Image) image.Image {
	if m, ok := m.(*image.Paletted); ok && m != nil {
		for len(m.Palette) < 256 {
			m.Palette = append(m.Palette, color.Black)
		}
	}
	return m
}
