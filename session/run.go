package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/shelf"
)

// Outputs are where a take goes besides its own folder. Empty paths are skipped, and files that
// exist are replaced.
type Outputs struct {
	Clip string
	// NoAudio leaves the sound out of Clip.
	NoAudio bool
	// FramesDir gets frame-0000.ppm onward, and WAV the sound as float32.
	FramesDir, WAV string
	// Preview gets a TAEH3 clip as soon as denoising ends or pauses.
	Preview string
	// DecodeAgain has a finished take make its own clip and sound anew, from its latents.
	DecodeAgain bool

	// Progress and Show are called on the engine's goroutine. Show gets the middle frame of each
	// preview, and the final frames as they are decoded.
	Progress func(Take)
	Show     func(*Picture)
}

func (o Outputs) silentClip() bool { return o.NoAudio && o.Clip != "" }

// Check makes the outputs' folders and tries them, so that no long run ends at a path that cannot
// be written.
func (o Outputs) Check() error {
	dirs, named := []string{o.FramesDir}, map[string]bool{}
	for _, path := range []string{o.Clip, o.WAV, o.Preview} {
		if path == "" {
			continue
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || os.IsPathSeparator(path[len(path)-1]) {
			return fmt.Errorf("%s is a folder or a device: name a file, or '' for none", path)
		}
		file, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if named[file] {
			return fmt.Errorf("two outputs would both be written to %s: give each a name of its own", path)
		}
		named[file], dirs = true, append(dirs, filepath.Dir(path))
	}
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		if err := tryFolder(dir); err != nil {
			return fmt.Errorf("cannot write in %s (%w): choose another folder", dir, errors.Unwrap(err))
		}
	}
	return nil
}

func tryFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(dir, ".partial-")
	if err != nil {
		return err
	}
	return os.Remove(trial)
}

// Run queues a take on that setup, waits until it pauses or ends, and writes its outputs. Of a take
// that is already done it only writes the outputs, decoding again if they need it.
//
// If ctx ends first, the take is paused within one step and returned with ctx's error.
func (l *Local) Run(ctx context.Context, id string, setup Setup, pauseAfter int, outputs Outputs) (Take, error) {
	r, err := l.lookUp(id)
	if err != nil {
		return Take{}, err
	}
	if err := l.spare(outputs, setup, &r); err != nil {
		return Take{}, err
	}
	if r.Status != Done {
		r, err = l.runToRest(ctx, r, setup.portable(), pauseAfter, outputs)
	} else if damage := outputs.damageIn(&r); damage != nil || outputs.DecodeAgain {
		r, err = l.finishAgain(ctx, r, damage, setup.portable(), outputs)
	} else {
		r.Setup = setup.portable()
		err = l.decodeAgain(ctx, &r, outputs)
	}
	if err == nil && r.Status == Done {
		err = outputs.copyFrom(r.folder)
	}
	return r.view(), disk.WithRoomHint(err)
}

func (l *Local) runToRest(ctx context.Context, r record, setup Setup, pauseAfter int, outputs Outputs) (record, error) {
	var held *job
	err := l.update(r.ID, func(j *job) error {
		if j.Status.Active() {
			return j.refuse("started again")
		}
		held, j.setup, j.outputs = j, setup, outputs
		return j.resume(pauseAfter)
	})
	if err != nil {
		return r, err
	}
	select {
	case <-held.released:
	case <-ctx.Done():
		l.interrupt(held)
		<-held.released
	}
	switch r = held.record; {
	case r.Status == Done:
		return r, nil
	case r.Status == Failed && ctx.Err() == nil:
		return r, errors.New(r.Error)
	}
	return r, ctx.Err()
}

func (l *Local) interrupt(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.jobs[j.ID] != j:
	case j.Status == Running:
		j.stop(Paused)
	default:
		j.Status = Paused
		l.note(j.write())
		l.settle(j)
	}
}

func (l *Local) decodeAgain(ctx context.Context, r *record, o Outputs) error {
	frames := o.FramesDir != "" || o.silentClip() || o.Show != nil
	if !frames && o.Preview == "" {
		return nil
	}
	if err := cmp.Or(r.checkState(), r.mendInputs()); err != nil {
		return err
	}
	report := func(progress Progress) {
		if take := r.view(); o.Progress != nil {
			take.Progress = progress
			o.Progress(take)
		}
	}
	return l.withRun(ctx, *r, report, func(ctx context.Context, run *engine.Run) error {
		if err := o.writePreview(ctx, run); err != nil || !frames {
			return err
		}
		c, err := newRecorder(ctx, r, o)
		if err != nil {
			return err
		}
		defer c.abort()
		if err := c.addRest(ctx, run); err != nil {
			return err
		}
		if sum, err := c.sum(ctx, r.folder.Path(soundFile)); err == nil && sum != r.Receipt.SHA256 {
			r.warn("these frames differ from those of the take's clip: for the same ones, use the video VAE, device and precision that made it")
		}
		return nil
	})
}

func (o Outputs) copyFrom(folder shelf.Folder) error {
	if o.Clip != "" && !o.NoAudio {
		if err := shelf.Copy(folder.Path(clipFile), o.Clip); err != nil {
			return err
		}
	}
	if o.WAV != "" {
		return shelf.Copy(folder.Path(soundFile), o.WAV)
	}
	return nil
}
