package videos

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/server/internal/bundle"
	"github.com/h3studio/h3studio/server/internal/intake"
	"github.com/h3studio/h3studio/server/internal/reply"
	"github.com/h3studio/h3studio/session"
)

// longestLead is the most seconds of video that can be extended.
const longestLead = 120

// extend makes a take that starts on the last frame of a video, which its content then follows.
func (a *API) extend(f *form, _ string) (*job, error) {
	j := &job{Order: session.Order{Recipe: session.Recipe{Seed: randomSeed()}}}
	id, uploaded := f.text("video[id]"), f.uploads("video")
	j.Recipe.Prompt = f.text("prompt")
	j.readSeconds(f)
	j.readSeed(f)
	if err := cmp.Or(f.finish(), intake.CheckPrompt(j.Recipe.Prompt)); err != nil {
		return nil, err
	}
	switch {
	case id != "" && len(uploaded) == 0:
		j.lead = f.batch.Path("video " + id)
		if err := a.follow(f.ctx, j, id); err != nil {
			return nil, err
		}
	case id == "" && len(uploaded) == 1:
		j.lead = uploaded[0].path
	default:
		return nil, reply.Invalid("video", "name one video to extend: a file as video, or an id as video[id]")
	}

	last, frames, err := lastFrame(f.ctx, j.lead)
	if err != nil {
		return nil, a.intake.Blame(err)
	}
	if j.Recipe.Width == 0 {
		j.Recipe.Width, j.Recipe.Height = canvas(last.Width, last.Height, min(last.Width, last.Height))
	}
	j.extras.LeadFrames = frames - 1 // the take makes the last one again
	j.Recipe.FirstFrame = f.batch.Path("last-frame.png")
	return j, media.WritePNG(j.Recipe.FirstFrame, last)
}

// follow gives a job the settings of a finished video, and a copy of its clip, which may be deleted meanwhile.
func (a *API) follow(ctx context.Context, j *job, id string) error {
	source, err := a.find(ctx, id)
	if err != nil {
		return err
	}
	path, err := a.clip(ctx, source, source.outputs[0])
	if err != nil {
		return err
	}
	from, to := source.Recipe, &j.Recipe
	to.Width, to.Height, to.Speed = from.Width, from.Height, from.Speed
	to.LoRAs, to.VideoShift, to.AudioShift = from.LoRAs, from.VideoShift, from.AudioShift
	j.Preset, j.extras.Silent = source.Preset, source.extras.Silent
	if len(from.References) > 0 {
		j.warn("the extension starts from the last frame, and does not see the references of video %s", source.ID)
	}
	clip, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = clip.Close() }()
	return bundle.Save(clip, j.lead)
}

func lastFrame(ctx context.Context, path string) (last *media.Picture, frames int, err error) {
	const most = longestLead * session.FPS
	file, err := media.Probe(ctx, path)
	if err == nil && file.Seconds <= longestLead { // the header may lie, so the frames are counted too
		_, err = media.ReadVideo(ctx, path, most+1, func(frame *media.Picture) error {
			last, frames = frame, frames+1
			return nil
		})
	}
	if err == nil && (frames == 0 || frames > most) {
		err = fmt.Errorf("%s lasts over %d s, and this server extends up to that: trim it", path, longestLead)
	}
	return last, frames, err
}
