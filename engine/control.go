package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/presets"
)

// A Control is what Fun ControlNet is given. It needs a Video, or Inpaint, or both.
type Control struct {
	// Video has edges, depth or poses to follow, from Start seconds into it. It begins at the first frame that is made,
	// or with the source of an edit. A picture serves every frame.
	Video string  `json:"video,omitempty"`
	Start float64 `json:"start,omitempty"`
	// Inpaint shows the ControlNet what an edit keeps.
	Inpaint bool `json:"inpaint,omitempty"`
	// Strength scales the ControlNet's effect. Zero stands for 1.
	Strength float64 `json:"strength,omitempty"`
}

const maxControlStrength = 10

func (r Recipe) controlled() bool { return r.Control != Control{} }

// checkControl comes before the ControlNet is looked for, so that no one downloads it for a recipe that cannot run.
func (r Recipe) checkControl(family presets.Distilled) error {
	c, e := r.Control, r.Edit
	keepsPicture := e.Mask != "" || e.Range != Range{} || e.outpaints() || e.bridges()
	switch {
	case c.Video == "" && (!c.Inpaint || c.Start != 0):
		return errors.New("there is a strength or a start for a control video, but no video: name one with --control")
	case !(c.Strength >= 0 && c.Strength <= maxControlStrength):
		return fmt.Errorf("the control's strength is %g, but must be above 0 and at most %d", c.Strength, maxControlStrength)
	case !(c.Start >= 0 && c.Start <= maxClipFrames/FPS):
		return fmt.Errorf("the control video cannot start at %g s: give a time from 0 to 4 hours", c.Start)
	case e.Only == SoundStream:
		return errors.New("the ControlNet guides the picture, and this edit remakes only the sound: leave one out")
	case c.Inpaint && !keepsPicture:
		return errors.New("--control-inpaint needs an edit that keeps part of the picture: " +
			"give it a mask, a range, a canvas to outpaint or a clip to bridge to")
	case family == presets.Flash || family == presets.FastH3 || r.VDN != "":
		return errors.New("the ControlNet was trained beside the base model's blocks, and not Flash's, FastH3's or VDN's: " +
			"use the base model or a turbo LoRA")
	}
	return nil
}

func (r Recipe) checkControlSpeeds() error {
	for _, speed := range r.speeds() {
		if speed.TokenReduction && r.controlled() {
			return errors.New("token-reduction cannot be combined with the ControlNet, which adds to every token: turn it off")
		}
	}
	return nil
}

func (p *Plan) probeControl(ctx context.Context) error {
	r, path := p.Recipe, p.Recipe.Control.Video
	if path == "" {
		return nil
	}
	info, err := media.Probe(ctx, path)
	if err != nil {
		return err
	}
	if info.Kind == media.Audio {
		return fmt.Errorf("%s is a sound, but a control must be a video or a picture: --lip-sync takes sounds", path)
	}
	if width, height := info.Width*r.Height, info.Height*r.Width; 20*min(width, height) < 19*max(width, height) {
		p.warn("%s is %dx%d, so it is cropped to the canvas of %dx%d", path, info.Width, info.Height, r.Width, r.Height)
	}
	if !isVideo(info) {
		return nil
	}
	const tolerance = 0.1 // seconds
	switch left, needed := info.Seconds-r.Control.Start, float64(r.Frames)/FPS; {
	case left <= 0 && r.Control.Start > 0:
		return fmt.Errorf("%s lasts %.1f s, so it cannot start at %g s: start sooner", path, info.Seconds, r.Control.Start)
	case left < needed-tolerance:
		p.warn("%s covers %.1f s of %.1f s, so its last frame controls the rest", path, left, needed)
	case left > needed+tolerance && r.Control.Start == 0:
		p.warn("%s lasts %.1f s, and this clip uses only the first %.1f s", path, left, needed)
	}
	return nil
}

// readControl reads the control video through, so that damage is found before any step.
func (r *Request) readControl(ctx context.Context) error {
	c := r.Recipe.Control
	if c.Video == "" {
		return nil
	}
	notes, _, err := readFrameRange(ctx, c.Video, 0, FramesFor(c.Start)+r.Recipe.Frames, func(*media.Picture) error { return nil })
	r.warnAll(notes)
	return err
}

func (c Control) strength() float32 { return float32(cmp.Or(c.Strength, 1)) }
