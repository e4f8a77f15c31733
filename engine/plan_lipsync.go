package engine

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/splice"
	"github.com/h3studio/h3studio/internal/media"
)

// A lipSyncTrack is a sound that the model hears and the clip carries. It ends at sample end of the clip.
type lipSyncTrack struct {
	splice.SoundFile
	end int
}

func samplesIn(seconds float64) int { return int(math.Round(seconds * latent.SampleRate)) }

func (p *Plan) probeLipSync(ctx context.Context) error {
	r := p.Recipe
	switch {
	case r.LipSync == "" && r.LipSyncStart != 0:
		return errors.New("there is a start for a lip-sync track, but no track: name one, or leave the start out")
	case r.LipSync == "":
		return nil
	case !(r.LipSyncStart >= 0 && r.LipSyncStart <= maxClipFrames/FPS):
		return fmt.Errorf("the lip-sync track cannot start at %g s: give a time from 0 to 4 hours", r.LipSyncStart)
	}
	info, err := media.Probe(ctx, r.LipSync)
	if err != nil {
		return err
	}
	if !hasSound(info) {
		return fmt.Errorf("%s has no sound for the lips to follow: name a sound file, or a video with sound", r.LipSync)
	}
	const tolerance = 0.1 // seconds
	rest := "is generated"
	if r.edits() {
		rest = "is silent"
	}
	left, needed := max(info.Seconds-r.LipSyncStart, 0), float64(r.Frames)/FPS
	if left < needed-tolerance {
		p.warn("%s covers %.1f s of %.1f s, so the rest of the sound %s", r.LipSync, left, needed, rest)
	} else if left > needed+tolerance && r.LipSyncStart == 0 {
		p.warn("%s lasts %.1f s, and this clip uses only the first %.1f s", r.LipSync, left, needed)
	}
	return nil
}

// readLipSync reads the track through. It begins with the clip, or with an extension's new frames.
func (r *Request) readLipSync(ctx context.Context) (err error) {
	path := r.Recipe.LipSync
	if path == "" {
		return nil
	}
	start := splice.SampleAt(r.Recipe.lead()) - samplesIn(r.Recipe.LipSyncStart)
	r.track = lipSyncTrack{SoundFile: splice.SoundFile{Path: path, Start: start, Padding: splice.FadeSamples}, end: start}
	if r.track.Gain, err = r.measureSound(ctx, path); err != nil {
		return err
	}
	_, err = media.StreamSound(ctx, path, latent.SampleRate, func(block *media.Sound) error {
		r.track.end += len(block.Left)
		return nil
	})
	return err
}
