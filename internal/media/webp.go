package media

import (
	"encoding/binary"
	"errors"
	"image"
	"io"
	"iter"
	"strings"

	"golang.org/x/image/webp"
)

const webpHeader = int64(len("RIFFsizeWEBP"))

func riffChunks(parent *io.SectionReader) iter.Seq2[string, *io.SectionReader] {
	return func(yield func(string, *io.SectionReader) bool) {
		for at, count := int64(0), 0; at+8 <= parent.Size() && count < maxParts; count++ {
			header := peek(parent, at, 8)
			size := int64(binary.LittleEndian.Uint32(header[4:]))
			if !yield(string(header[:4]), section(parent, at+8, size)) {
				return
			}
			at += 8 + size + size%2
		}
	}
}

// decodeWebP gives the first frame of an animation too, which the library cannot.
func decodeWebP(file *io.SectionReader) (image.Image, error) {
	var picture io.Reader = section(file, 0, file.Size())
	var corner image.Point
	for kind, body := range riffChunks(section(file, webpHeader, file.Size())) {
		if kind == "ANMF" {
			var size image.Point
			if picture, corner, size = frameAsStill(body); checkPictureSize(size.X, size.Y) != nil {
				return nil, errors.New("its first frame is too large")
			}
			break
		}
	}
	decoded, err := webp.Decode(picture)
	switch m := decoded.(type) {
	case *image.YCbCr:
		widenToFullRange(m)
	case *image.NYCbCrA:
		widenToFullRange(&m.YCbCr)
	}
	if err != nil || corner == (image.Point{}) {
		return decoded, err
	}
	moved := straight(decoded)
	moved.Rect = moved.Rect.Add(corner)
	return moved, nil
}

// frameAsStill wraps a frame of an animation as a file of its own.
func frameAsStill(frame *io.SectionReader) (still io.Reader, corner, size image.Point) {
	const frameHeader, hasAlpha = 16, 0x10
	header, chunks := peek(frame, 0, frameHeader), section(frame, frameHeader, frame.Size())
	field := func(i int) int { return int(binary.LittleEndian.Uint32(header[3*i:]) & 0xffffff) }
	flags := 0
	if hasAt(chunks, 0, "ALPH") {
		flags = hasAlpha
	}
	start := pack(binary.LittleEndian, "WEBP", "VP8X", 10, flags, header[6:12])
	start = pack(binary.LittleEndian, "RIFF", len(start)+int(chunks.Size()), start)
	return io.MultiReader(strings.NewReader(string(start)), chunks), image.Pt(2*field(0), 2*field(1)), image.Pt(field(2)+1, field(3)+1)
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
