package session

import (
	"context"
	"errors"
	"os"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/media"
)

// finish decodes a denoised take into its folder, and into any outputs that want each frame.
func (x *jobRun) finish(ctx context.Context) error {
	x.writePreview(ctx)
	folder := x.job.folder
	sound := folder.Path(partialSound)
	defer func() { _ = os.Remove(sound) }() // it is gone already if all went well
	// The sound goes first, so that ffmpeg encodes it beside the picture. Adding it later takes a second ffmpeg.
	if err := x.run.WriteSound(ctx, sound); err != nil {
		return err
	}
	if x.recorder == nil {
		if err := x.openRecorder(ctx); err != nil {
			return err
		}
	}
	x.encodeNextPrompt(ctx)
	c := x.recorder
	if err := c.decodeRestAndClose(ctx, x.run); err != nil {
		return err
	}
	sum, err := c.sum(ctx, sound)
	if err != nil {
		return err
	}
	if _, err := media.StreamSound(ctx, sound, media.SampleRate, c.flaws.AddSound); err != nil {
		return err
	}
	if err := disk.Rename(sound, folder.Path(soundFile)); err != nil {
		return err
	}
	if err := x.executor.previews.supersede(folder, c.middle); err != nil {
		return err
	}
	drift, driftWarning := c.colours.drift()
	clipSum, clipErr := disk.Hash(folder.Path(clipFile))
	soundSum, soundErr := disk.Hash(folder.Path(soundFile))
	x.edit(func(j *job) {
		x.copySavedPosition(j)
		j.Receipt.SHA256 = sum
		j.Receipt.ClipSHA256, j.Receipt.SoundSHA256 = clipSum, soundSum
		j.Receipt.Drift = drift
		j.warn(codecWarning(c.clips[len(c.clips)-1].Note()), driftWarning)
		j.warn(c.flaws.Warnings()...)
	})
	return errors.Join(clipErr, soundErr)
}

// encodeNextPrompt has the run encode the prompt of the next job in the queue while it decodes.
func (x *jobRun) encodeNextPrompt(ctx context.Context) {
	loaded := x.executor.loaded
	next, found := x.executor.queue.peek()
	if !found || next.Step > 0 || !loaded.serves(next.setup) {
		return
	}
	if plan, err := loaded.model.Plan(ctx, next.recipeToRun()); err == nil {
		x.run.EncodeAhead(plan)
	}
}

// openRecorder starts the take's own clip, whose sound finish writes.
func (x *jobRun) openRecorder(ctx context.Context) (err error) {
	if err := x.run.AwaitDigests(ctx); err != nil { // the clip carries them
		return err
	}
	receipt := x.run.Receipt()
	x.edit(func(j *job) {
		j.Receipt.Manifest = receipt.Manifest
		if difference := j.Replays.Difference(receipt.Maker()); j.Replays.Manifest != nil && difference != "" {
			j.warn(difference + " in the recipe, so this is another clip")
		}
	})
	r := x.snapshot().record
	x.executor.planner.store.rememberLocations(&r)
	if x.recorder, err = newRecorder(ctx, &r, x.job.outputs, r.folder.Path(partialSound)); err != nil {
		return err
	}
	return x.recorder.addClip(ctx, &r, r.folder.Path(clipFile), r.folder.Path(partialSound))
}

func (x *jobRun) dropRecorder() {
	if x.recorder != nil {
		x.recorder.abort()
		x.recorder = nil
	}
}

// writePreview writes the preview that was asked for as an output. Failing costs only a warning.
func (x *jobRun) writePreview(ctx context.Context) {
	if done, _ := x.run.Position(); done == 0 {
		return
	}
	if err := x.job.outputs.writePreview(ctx, x.run); err != nil && ctx.Err() == nil {
		x.warn("the preview was not written: " + err.Error())
	}
}
