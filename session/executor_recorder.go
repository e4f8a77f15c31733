package session

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/session/internal/measure"
)

// A recorder takes a clip's frames in order, and makes of them all that needs every one.
type recorder struct {
	outputs Outputs
	// clips are the take's own, unless it has that already, and the output, if that is no copy.
	clips []*media.ClipWriter
	// next is the frame that it waits for, of length.
	next, length int

	digest  hash.Hash
	colours driftMeter
	flaws   measure.Flaws
	middle  *Picture
}

// newRecorder starts the outputs that are no mere copies of the take's files. Its abort must follow.
func newRecorder(ctx context.Context, r *record, o Outputs, sound string) (*recorder, error) {
	c := &recorder{
		outputs: o, length: r.Recipe.Length(), digest: sha256.New(), colours: driftMeter{windows: r.Recipe.Windows()},
		flaws: measure.Flaws{KeptSound: r.Recipe.Edit.KeepsSound()},
	}
	if !o.encodesClip() {
		return c, nil
	}
	if o.NoAudio {
		sound = ""
	}
	return c, c.addClip(ctx, r, o.Clip, sound)
}

// addClip starts a clip that carries the take's recipe, and the sound in a file unless that is empty.
func (c *recorder) addClip(ctx context.Context, r *record, path, sound string) error {
	comment, err := r.comment()
	if err != nil {
		return err
	}
	clip, err := media.CreateClip(ctx, path, media.ClipOptions{
		Format: formatOf(path), Width: r.Recipe.Width, Height: r.Recipe.Height, Comment: comment,
		SoundFile: sound, SoundLater: sound != "" && len(c.colours.windows) > 1,
	})
	if err == nil {
		c.clips = append(c.clips, clip)
	}
	return err
}

func (c *recorder) add(frame *Picture) error {
	if c.next == c.length/2 {
		c.middle = frame.Crop(frame.Bounds())
	}
	c.digest.Write(frame.RGB)
	c.colours.add(c.next, frame)
	c.flaws.AddFrame(frame)
	for _, clip := range c.clips {
		if err := clip.Write(frame); err != nil {
			return err
		}
	}
	c.next++
	return c.outputs.addFrame(c.next-1, frame)
}

// decodeRestAndClose decodes the frames that it has not had, and closes the clips.
func (c *recorder) decodeRestAndClose(ctx context.Context, run *engine.Run) error {
	err := run.FramesFrom(ctx, c.next, c.add)
	for i := 0; i < len(c.clips) && err == nil; i++ {
		err = c.clips[i].Close()
	}
	return err
}

// abort discards the clips that are not closed.
func (c *recorder) abort() {
	for _, clip := range c.clips {
		clip.Abort()
	}
}

// sum adds a sound file's left side and then its right to the digest of the frames, which gives a receipt's SHA256.
func (c *recorder) sum(ctx context.Context, sound string) (string, error) {
	for side := range 2 {
		_, err := media.StreamSound(ctx, sound, media.SampleRate, func(block *media.Sound) error {
			return binary.Write(c.digest, binary.LittleEndian, [2][]float32{block.Left, block.Right}[side])
		})
		if err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(c.digest.Sum(nil)), nil
}
