package media

import (
	"encoding/binary"
	"image"
	"io"

	"github.com/disintegration/imaging"
)

// orientation is EXIF's tag of that name, 1 to 8, or 0 where there is none.
// imaging's own reader knows only JPEG, and misses EXIF that follows XMP.
type orientation uint16

func (o orientation) sideways() bool { return o >= 5 && o <= 8 }

// undo turns a stored image upright.
func (o orientation) undo(m image.Image) image.Image {
	turns := map[orientation]func(image.Image) *image.NRGBA{
		2: imaging.FlipH, 3: imaging.Rotate180, 4: imaging.FlipV, 5: imaging.Transpose,
		6: imaging.Rotate270, 7: imaging.Transverse, 8: imaging.Rotate90,
	}
	if turn, ok := turns[o]; ok {
		return turn(m)
	}
	return m
}

const exifPrefix = "Exif\x00\x00"

// readOrientation ignores damaged metadata, as viewers do.
func readOrientation(in *input, format string) orientation {
	start, found := findEXIF(in, format)
	if !found {
		return 0
	}
	if in.hasAt(start, exifPrefix) {
		start += int64(len(exifPrefix))
	}
	var order binary.ByteOrder = binary.BigEndian
	if in.hasAt(start, "II") {
		order = binary.LittleEndian
	}
	const orientationTag, entrySize = 0x0112, 12
	directory := start + int64(order.Uint32(peek(in, start+4, 4)))
	for i := range int64(order.Uint16(peek(in, directory, 2))) {
		if entry := peek(in, directory+2+entrySize*i, entrySize); order.Uint16(entry) == orientationTag {
			return orientation(order.Uint16(entry[8:]))
		}
	}
	return 0
}

// findEXIF walks a file's segments to the TIFF structure that holds its EXIF tags.
func findEXIF(in *input, format string) (offset int64, found bool) {
	switch format {
	case "tiff":
		return 0, true
	case "jpeg":
		const app1, startOfScan = "\xff\xe1", "\xff\xda"
		for at := int64(2); in.hasAt(at, "\xff") && !in.hasAt(at, startOfScan); {
			if in.hasAt(at, app1) && in.hasAt(at+4, exifPrefix) {
				return at + 4, true
			}
			at += 2 + int64(binary.BigEndian.Uint16(peek(in, at+2, 2)))
		}
	case "png":
		for at := int64(8); at < in.Size() && !in.hasAt(at+4, "IEND"); {
			if in.hasAt(at+4, "eXIf") {
				return at + 8, true
			}
			at += 12 + int64(binary.BigEndian.Uint32(peek(in, at, 4)))
		}
	case "webp":
		for at := int64(12); at < in.Size(); {
			if in.hasAt(at, "EXIF") {
				return at + 8, true
			}
			size := int64(binary.LittleEndian.Uint32(peek(in, at+4, 4)))
			at += 8 + size + size%2
		}
	}
	return 0, false
}

// peek returns count bytes at offset, with zeros for those that cannot be read.
func peek(r io.ReaderAt, offset int64, count int) []byte {
	found := make([]byte, count)
	_, _ = r.ReadAt(found, offset)
	return found
}
