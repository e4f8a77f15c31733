package media

import (
	"bytes"
	"image"
	"slices"
)

// waveform draws a sound's peaks over time, scaled to its loudest.
func waveform(sound *Sound, size image.Point) *Picture {
	peaks := make([]float32, size.X)
	for i, left := range sound.Left {
		peak, right := &peaks[i*size.X/len(sound.Left)], sound.Right[i]
		*peak = max(*peak, left, -left, right, -right)
	}
	loudest := max(slices.Max(peaks), 1e-3)
	picture := NewPicture(size.X, size.Y)
	for x, peak := range peaks {
		height := max(1, int(peak/loudest*float32(size.Y)))
		line := &Picture{Width: 1, Height: height, RGB: bytes.Repeat([]byte{110, 190, 220}, height)}
		picture.Paste(line, image.Pt(x, (size.Y-height)/2))
	}
	return picture
}
