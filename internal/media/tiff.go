package media

import (
	"bytes"
	"errors"
	"image"
	"io"
	"slices"

	"golang.org/x/image/tiff"
)

const (
	subfileTag     = 0x00fe
	compressionTag = 0x0103
	coloursTag     = 0x0106
	samplesTag     = 0x0115
	planesTag      = 0x011c
	extraSampleTag = 0x0152
	profileTag     = 0x8773
	dngTag         = 0xc612
)

var errCameraRaw = errors.New("a camera's raw file cannot be read; develop it, and export it as JPEG or PNG")

func isTIFF(in *input) bool { return in.hasAt(0, "II*\x00") || in.hasAt(0, "MM\x00*") }

// checkTIFF refuses the variants that would be misread rather than refused.
func checkTIFF(file *io.SectionReader) error {
	const thumbnail, oldJPEG, newJPEG = 1, 6, 7
	t := firstTags(file)
	if t.number(dngTag) != 0 || t.number(subfileTag)&thumbnail != 0 || hasAt(file, 8, "CR\x02") {
		return errCameraRaw
	}
	if compression := t.number(compressionTag); compression == oldJPEG || compression == newJPEG {
		return errors.New("a TIFF with JPEG compression cannot be read; export it as JPEG or PNG")
	}
	return nil
}

func measureTIFF(file *io.SectionReader) (image.Config, error) {
	const separatePlanes = 2
	if t := firstTags(file); t.number(planesTag) == separatePlanes && t.number(samplesTag) > 1 {
		return image.Config{}, tiff.UnsupportedError("separate planes") // which the library would not notice
	}
	r, _ := inksAsRGBA(file)
	return tiff.DecodeConfig(r)
}

func decodeTIFF(file *io.SectionReader) (image.Image, error) {
	r, inks := inksAsRGBA(file)
	m, err := tiff.Decode(r)
	if err != nil || !inks {
		return m, err
	}
	samples := straight(m)
	return &image.CMYK{Pix: samples.Pix, Stride: samples.Stride, Rect: samples.Rect}, nil
}

// inksAsRGBA gives a CMYK file a new directory that calls its samples RGBA, which the library can decode.
func inksAsRGBA(file *io.SectionReader) (r io.Reader, inks bool) {
	const rgb, cmyk, short, unassociatedAlpha = 2, 5, 3, 2
	t := firstTags(file)
	if t.number(coloursTag) != cmyk || t.number(samplesTag) != 4 {
		return section(file, 0, file.Size()), false
	}
	entries := slices.DeleteFunc(t.entries(), func(entry []byte) bool { return t.order.Uint16(entry) == coloursTag })
	entries = append(entries,
		pack(t.order, []uint16{coloursTag, short}, 1, []uint16{rgb, 0}),
		pack(t.order, []uint16{extraSampleTag, short}, 1, []uint16{unassociatedAlpha, 0}))
	slices.SortFunc(entries, func(a, b []byte) int { return int(t.order.Uint16(a)) - int(t.order.Uint16(b)) })
	header, directory := pack(t.order, peek(file, 0, 4), int(file.Size())), pack(t.order, uint16(len(entries)), slices.Concat(entries...), 0)
	return io.MultiReader(bytes.NewReader(header), section(file, 8, file.Size()), bytes.NewReader(directory)), true
}
