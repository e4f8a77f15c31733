package engine

import "github.com/h3studio/h3studio/internal/media"

type (
	// A Picture is opaque 8-bit RGB, row by row: its fields are Width, Height and RGB. *Picture is an image.Image.
	Picture = media.Picture
	// A Sound is stereo: its fields are Left and Right, which are float32 samples, and Rate.
	Sound = media.Sound
	// Kind says whether a file is a picture, a video or a sound.
	Kind = media.Kind
)

// The kinds of file.
const (
	Image = media.Image
	Video = media.Video
	Audio = media.Audio
)
