package engine

import (
	"context"
	"fmt"

	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/internal/media"
)

func (p *Plan) probeSoundtrack(ctx context.Context) error {
	path := p.Recipe.Soundtrack
	if path == "" {
		return nil
	}
	info, err := media.Probe(ctx, path)
	if err == nil && !hasSound(info) {
		err = fmt.Errorf("%s has no sound, so it cannot be the soundtrack: name a sound file, or a video with sound", path)
	}
	p.soundtrackSeconds = info.Seconds
	return err
}

func (p *Plan) warnOfSoundtrack() {
	const unnoticed = 0.1 // seconds
	switch path, spare := p.Recipe.Soundtrack, p.soundtrackSeconds-p.Seconds; {
	case path == "":
	case spare > unnoticed:
		p.warn("%s lasts %.1f s, and is cut to the clip's %.1f s", path, p.soundtrackSeconds, p.Seconds)
	case spare < -unnoticed:
		p.warn("%s lasts %.1f s, so the last %.1f s of the clip are silent", path, p.soundtrackSeconds, -spare)
	}
}

// hearThrough reads a sound, if there is one, so that a fault in it shows before the work and not after.
func (p *Plan) hearThrough(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	notes, err := media.StreamSound(ctx, path, latent.SampleRate, func(*media.Sound) error { return nil })
	p.warnAll(notes)
	return err
}
