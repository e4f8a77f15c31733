package media

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/image/bmp"
)

// quarters returns the colour in the middle of each quarter of p, row by row.
func quarters(p *Picture) (colours []byte) {
	for i := range 4 {
		colours = append(colours, p.row(p.Height * (1 + i/2*2) / 4)[3*(p.Width*(1+i%2*2)/4):][:3]...)
	}
	return colours
}

// The two files were made by avifenc and heif-enc from quarters of red, green, blue, and clear or grey.
func TestHEICAndAVIF(t *testing.T) {
	needFFmpeg(t)
	// Six tiles with transparency, turned and then mirrored. libheif shows this order.
	got := mustRead(t, "testdata/tiles.avif", "flattened")
	if want := []byte{200, 60, 50, 50, 70, 190, 60, 180, 70, 255, 255, 255}; got.Width != 128 || got.Height != 192 || largestGap(quarters(got), want) > 2 {
		t.Errorf("the AVIF is %dx%d, with %v", got.Width, got.Height, quarters(got))
	}
	inP3 := regexp.MustCompile(`(?s)nclx..`).ReplaceAll(contents(t, "testdata/tiles.avif"), []byte("nclx\x00\x0c"))
	if got := quarters(mustRead(t, saved(t, "p3.avif", inP3), "flattened")); largestGap(got[:3], redInP3) > 2 {
		t.Errorf("marked as Display P3, the AVIF has %v", got)
	}
	// A padded tile in Display P3. The colours are Little CMS's.
	got = mustRead(t, "testdata/p3.heic", "")
	if want := []byte{217, 42, 39, 0, 183, 49, 44, 71, 197, 128, 128, 128}; got.Width != 50 || got.Height != 34 || largestGap(quarters(got), want) > 3 {
		t.Errorf("the HEIC is %dx%d, with %v", got.Width, got.Height, quarters(got))
	}
	whole := contents(t, "testdata/p3.heic")
	_, _, err := ReadPicture(saved(t, "cut.heic", whole[:len(whole)-50]))
	wantError(t, err, "cut.heic", "damaged")

	hideFFmpeg(t)
	_, err = Probe(t.Context(), "testdata/p3.heic")
	wantError(t, err, "export it as JPEG", "install ffmpeg")
}

func TestRarePicturesGoThroughFFmpeg(t *testing.T) {
	want := solid(16, 16, 0, 255, 255)
	original := saved(t, "original.png", asPNG(t, want))
	planes := tiffOf(16, 16, slices.Concat(make([]byte, 256), bytes.Repeat([]byte{255}, 512)), nil, map[uint16]int{planesTag: 2})
	for _, path := range []string{made(t, "565.bmp", "-i", original, "-pix_fmt", "rgb565le"), made(t, "2000.jp2", "-i", original, "-pred", "1")} {
		if got := mustRead(t, path, ""); largestGap(got.RGB, want.RGB) > 1 {
			t.Errorf("%s starts with %v", path, got.RGB[:3])
		}
	}
	hideFFmpeg(t)
	_, _, err := ReadPicture(saved(t, "planes.tiff", planes))
	wantError(t, err, "separate planes", "install ffmpeg")
}

// animation is red in its last quarter and clear elsewhere, and then blue, for half a second each.
func animation(t testing.TB) []byte {
	t.Helper()
	frame := func(area image.Rectangle, c color.Color) *image.Paletted {
		return image.NewPaletted(area, color.Palette{c})
	}
	var file bytes.Buffer
	check(t, gif.EncodeAll(&file, &gif.GIF{
		Image:  []*image.Paletted{frame(image.Rect(8, 8, 16, 16), color.RGBA{200, 60, 50, 255}), frame(image.Rect(0, 0, 16, 16), color.RGBA{0, 0, 255, 255})},
		Delay:  []int{50, 50},
		Config: image.Config{Width: 16, Height: 16},
	}))
	return file.Bytes()
}

func TestAnimationsGiveTheirFirstFrame(t *testing.T) {
	hideFFmpeg(t)
	want := append(bytes.Repeat([]byte{255}, 9), 200, 60, 50)
	for _, path := range []string{saved(t, "moving.gif", animation(t)), "testdata/moving.webp"} {
		got, notes, err := ReadPicture(path)
		check(t, err)
		if largestGap(quarters(got), want) > 2 {
			t.Errorf("%s has %v", path, quarters(got))
		}
		wantNote(t, notes[1:], "only its first frame")
	}
}

func TestAnimationIsAlsoAVideo(t *testing.T) {
	needFFmpeg(t)
	path := saved(t, "moving.gif", animation(t))
	wantInfo(t, path, Info{Kind: Image, Width: 16, Height: 16, Seconds: 1})
	frames, _ := readFrames(t, path, 100)
	if len(frames) != 24 || quarters(frames[11])[9] != 200 || !bytes.Equal(frames[12].RGB, solid(16, 16, 0, 0, 255).RGB) {
		t.Errorf("got %d frames", len(frames))
	}
}

func TestStillGIFAndBMPNeedNoWarning(t *testing.T) {
	want := solid(5, 3, 255, 0, 0)
	var asGIF, asBMP bytes.Buffer
	check(t, gif.Encode(&asGIF, want, nil))
	check(t, bmp.Encode(&asBMP, want))
	for _, file := range [][]byte{asGIF.Bytes(), asBMP.Bytes()} {
		if got := mustRead(t, saved(t, "picture", file), ""); !bytes.Equal(got.RGB, want.RGB) {
			t.Errorf("%.3s starts with %v", file, got.RGB[:3])
		}
	}
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	for remedy, file := range map[string][]byte{
		"develop it":       tiffOf(1, 1, []byte{1, 2, 3}, nil, map[uint16]int{subfileTag: 1}),
		"JPEG compression": tiffOf(1, 1, []byte{1, 2, 3}, nil, map[uint16]int{compressionTag: 7}),
		"a drawing":        []byte(`<?xml version="1.0"?><svg/>`),
	} {
		_, err := Probe(t.Context(), saved(t, "picture", file))
		wantError(t, err, remedy)
	}
}
