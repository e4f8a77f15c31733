package session

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/session/internal/measure"
)

// finish decodes a denoised take into its folder, and into any outputs that want each frame.
func (s *sitting) finish(ctx context.Context) error {
	s.writePreview(ctx)
	r := s.snapshot()
	sound := r.folder.Path(partialSound)
	defer func() { _ = os.Remove(sound) }() // it is gone already if all went well
	if err := s.run.WriteSound(ctx, sound); err != nil {
		return err
	}
	clip, err := r.createClip(ctx, r.folder.Path(clipFile), sound)
	if err != nil {
		return err
	}
	defer clip.Abort()

	digest, colours := sha256.New(), driftMeter{windows: r.Recipe.Windows()}
	var middle *Picture
	var flaws measure.Flaws
	err = s.job.outputs.decode(ctx, s.run, &r, func(index int, frame *Picture) error {
		if index == r.Recipe.Length()/2 {
			middle = frame.Crop(frame.Bounds())
		}
		digest.Write(frame.RGB)
		colours.add(index, frame)
		flaws.Add(frame)
		return clip.Write(frame)
	})
	if err != nil {
		return err
	}
	sum, err := endDigest(ctx, digest, sound)
	if err != nil {
		return err
	}
	if _, err := media.StreamSound(ctx, sound, soundRate, flaws.Hear); err != nil {
		return err
	}
	if err := clip.Close(); err != nil {
		return err
	}
	if err := os.Rename(sound, r.folder.Path(soundFile)); err != nil {
		return err
	}
	if err := s.w.previews.supersede(r.folder, middle); err != nil {
		return err
	}
	drift, drifted := colours.drift()
	clipSum, clipErr := disk.Hash(r.folder.Path(clipFile))
	soundSum, soundErr := disk.Hash(r.folder.Path(soundFile))
	s.edit(func(j *job) {
		s.record(j)
		j.Receipt.SHA256, j.Receipt.ClipSHA256, j.Receipt.SoundSHA256, j.Receipt.Drift = sum, clipSum, soundSum, drift
		j.warn(codecWarning(clip.Note()), drifted)
		j.warn(flaws.Warnings()...)
	})
	return errors.Join(clipErr, soundErr)
}

// soundRate is that of every take's sound.
const soundRate = 32000

// endDigest adds a sound file's left side and then its right to a digest of the frames, which gives a receipt's SHA256.
func endDigest(ctx context.Context, digest hash.Hash, sound string) (string, error) {
	for side := range 2 {
		_, err := media.StreamSound(ctx, sound, soundRate, func(block *media.Sound) error {
			return binary.Write(digest, binary.LittleEndian, [2][]float32{block.Left, block.Right}[side])
		})
		if err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// createClip starts a clip that carries the take's recipe, and the sound in a file unless that is empty.
func (r *record) createClip(ctx context.Context, path, sound string) (*media.ClipWriter, error) {
	comment, err := json.Marshal(r.original())
	if err != nil {
		return nil, err
	}
	return media.CreateClip(ctx, path, media.ClipOptions{Width: r.Recipe.Width, Height: r.Recipe.Height, SoundFile: sound, Comment: string(comment)})
}

// decode hands each final frame to also, and to the outputs that are no mere copies of the take's files.
func (o Outputs) decode(ctx context.Context, run *engine.Run, r *record, also func(int, *Picture) error) (err error) {
	var silent *media.ClipWriter
	if o.silentClip() {
		if silent, err = r.createClip(ctx, o.Clip, ""); err != nil {
			return err
		}
		defer silent.Abort()
	}
	index := -1
	err = run.Frames(ctx, func(frame *Picture) error {
		index++
		if o.FramesDir != "" {
			if err := media.WritePPM(filepath.Join(o.FramesDir, fmt.Sprintf("frame-%04d.ppm", index)), frame); err != nil {
				return err
			}
		}
		if silent != nil {
			if err := silent.Write(frame); err != nil {
				return err
			}
		}
		if o.Show != nil {
			o.Show(frame)
		}
		return also(index, frame)
	})
	if err != nil || silent == nil {
		return err
	}
	return silent.Close()
}

// writePreview writes the preview that was asked for as an output. Failing costs only a warning.
func (s *sitting) writePreview(ctx context.Context) {
	if done, _ := s.run.Position(); done == 0 {
		return
	}
	if err := s.job.outputs.writePreview(ctx, s.run); err != nil && ctx.Err() == nil {
		s.edit(func(j *job) { j.warn("the preview was not written: " + err.Error()) })
	}
}

func (o Outputs) writePreview(ctx context.Context, run *engine.Run) error {
	if o.Preview == "" {
		return nil
	}
	return writeSilentClip(ctx, o.Preview, func(each func(*Picture) error) error { return run.PreviewFrames(ctx, each) })
}
