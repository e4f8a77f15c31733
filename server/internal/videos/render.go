package videos

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/session"
)

// rendered returns the clip of a video that is not just its take's: one that is silent, or that has
// a lead. It is made when first asked for.
func (a *API) rendered(ctx context.Context, r record, output session.Take) (string, error) {
	path := a.path(r.ID, fmt.Sprintf(renderedFile, output.Receipt.ClipSHA256))
	_, err, _ := a.rendering.Do(path, func() (any, error) {
		if _, err := os.Stat(path); err == nil {
			return nil, nil
		}
		return nil, a.render(context.WithoutCancel(ctx), r, output, path) // others may be waiting for it too
	})
	return path, err
}

func (a *API) render(ctx context.Context, r record, output session.Take, path string) error {
	own, err := a.session.ClipFile(ctx, output.ID)
	if err != nil {
		return err
	}
	options := media.ClipOptions{Width: output.Recipe.Width, Height: output.Recipe.Height}
	if options.Comment, err = media.ReadComment(own); err != nil {
		return err
	}
	if !r.extras.Silent {
		if options.Sound, err = a.joinedSound(ctx, r, output); err != nil {
			return err
		}
	}
	clip, err := media.CreateClip(ctx, path, options)
	if err != nil {
		return err
	}
	defer clip.Abort()
	write := func(frame *media.Picture) error { return clip.Write(frame.Resize(options.Width, options.Height)) }
	if r.extras.LeadFrames > 0 {
		if _, err := media.ReadVideo(ctx, a.path(r.ID, leadFile), r.extras.LeadFrames, write); err != nil {
			return err
		}
	}
	if _, err := media.ReadVideo(ctx, own, output.Recipe.Length(), write); err != nil {
		return err
	}
	return clip.Close()
}

// joinedSound returns the lead's sound, cut or padded to its frames, and then the take's.
func (a *API) joinedSound(ctx context.Context, r record, output session.Take) (*media.Sound, error) {
	path, err := a.session.SoundFile(ctx, output.ID)
	if err != nil {
		return nil, err
	}
	own, _, err := media.ReadSound(ctx, path)
	if err != nil {
		return nil, err
	}
	silence := make([]float32, r.extras.LeadFrames*own.Rate/session.FPS)
	joined := &media.Sound{Left: slices.Concat(silence, own.Left), Right: slices.Concat(silence, own.Right), Rate: own.Rate}
	if file, err := media.Probe(ctx, a.path(r.ID, leadFile)); err != nil || !file.HasSound {
		return joined, err
	}
	lead, _, err := media.ReadSound(ctx, a.path(r.ID, leadFile))
	if err != nil {
		return nil, err
	}
	lead = lead.Resample(own.Rate)
	copy(joined.Left[:len(silence)], lead.Left)
	copy(joined.Right[:len(silence)], lead.Right)
	return joined, nil
}
