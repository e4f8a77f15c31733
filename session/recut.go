package session

import (
	"context"
	"errors"
	"os"

	"github.com/h3studio/h3studio/engine/media"
)

// A Cut is a finished clip as it is to be delivered.
type Cut struct {
	// Clip is the file, of which the first Frames are kept.
	Clip   string
	Frames int
	// Sound is the file to take the sound from, with its trim. It is cut to the frames, or padded with silence.
	Sound Reference
}

// Write encodes the cut anew at path, with the clip's recipe, and returns the name that it was
// given. It never replaces a file.
func (c Cut) Write(ctx context.Context, path string) (string, error) {
	info, err := media.Probe(ctx, c.Clip)
	if err != nil {
		return "", err
	}
	options := media.ClipOptions{Width: info.Width, Height: info.Height}
	if options.Comment, err = media.ReadComment(c.Clip); err != nil {
		return "", err
	}
	if options.Sound, err = c.sound(ctx); err != nil {
		return "", err
	}
	file, err := createNew(path)
	if err != nil {
		return "", err
	}
	if err = errors.Join(file.Close(), c.encode(ctx, file.Name(), options)); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func (c Cut) sound(ctx context.Context) (*media.Sound, error) {
	const rate = 32000
	whole, _, err := media.ReadSound(ctx, c.Sound.Path)
	if err != nil {
		return nil, err
	}
	samples := c.Frames * rate / FPS
	sound := &media.Sound{Left: make([]float32, samples), Right: make([]float32, samples), Rate: rate}
	if c.Sound.Seconds > 0 {
		samples = min(samples, int(c.Sound.Seconds*rate))
	}
	part := whole.Resample(rate).Cut(int(c.Sound.Start*rate), samples)
	copy(sound.Left, part.Left)
	copy(sound.Right, part.Right)
	return sound, nil
}

func (c Cut) encode(ctx context.Context, path string, options media.ClipOptions) error {
	clip, err := media.CreateClip(ctx, path, options)
	if err != nil {
		return err
	}
	defer clip.Abort()
	if _, err := media.ReadVideo(ctx, c.Clip, c.Frames, clip.Write); err != nil {
		return err
	}
	return clip.Close()
}
