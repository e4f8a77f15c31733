package engine

import (
	"fmt"

	"github.com/h3studio/h3studio/engine/internal/audiovae"
	"github.com/h3studio/h3studio/engine/internal/dit"
	"github.com/h3studio/h3studio/engine/internal/latent"
	"github.com/h3studio/h3studio/engine/internal/splice"
	"github.com/h3studio/h3studio/engine/internal/videovae"
	"github.com/h3studio/h3studio/internal/media"
)

// guideFrames is what the video encoder can take of so many frames: 17n + 5, or else the first.
func guideFrames(frames int) int {
	if frames < latent.TailFrames {
		return min(max(frames, 0), 1)
	}
	return frames - (frames-latent.TailFrames)%latent.ChunkFrames
}

// roomOf is the most frames that an input can last.
func (p *Plan) roomOf(in Input) int {
	if in.Role == referenceRole {
		return p.firstWindowFrames
	}
	return min(p.Recipe.Frames-in.Frame, MaxFrames)
}

func (p *Plan) secondsOf(in Input) float64 { return float64(p.roomOf(in)) / FPS }

// checkGuide cuts a pinned clip to a length that can be encoded, and refuses one that does not fit.
func (p *Plan) checkGuide(in *Input) error {
	kept, room := guideFrames(in.Frames), p.roomOf(*in)
	switch {
	case in.Kind == media.Image:
		return nil
	case kept > min(p.Recipe.Frames, MaxFrames):
		return fmt.Errorf("%s is too long to pin, at %d frames, since %d fit from frame %d on: trim it to %d",
			in.Path, in.Frames, room, in.Frame, guideFrames(room))
	case kept > room:
		return fmt.Errorf("%s is pinned to frame %d, and its %d frames do not fit before the end: "+
			"pin it to frame %d, or trim it to %d frames", in.Path, in.Frame, kept, p.Recipe.Frames-kept, guideFrames(room))
	case kept < in.Frames:
		p.warn("%s is cut to %d of its frames, since a pinned clip has 17n+5", in.Path, kept)
	case in.Kind == media.Audio && in.soundSeconds > p.secondsOf(*in)+codecPadding:
		p.warn("%s lasts %.1f s, and the model hears its first %.1f s", in.Path, in.soundSeconds, p.secondsOf(*in))
	}
	in.Frames, in.Seconds = kept, max(float64(kept)/FPS, float64(in.samples)/latent.SampleRate)
	return nil
}

// A keyframe is the part of an input that falls in one window.
type keyframe struct {
	// input is an index into the plan's.
	input int
	// It begins at that frame of those that the window makes, and after so many of the input's own.
	frame, skip     int
	frames, samples int
}

func (p *Plan) keyframeIn(w Window, input int) keyframe {
	in := p.Inputs[input]
	first := p.Recipe.lead() + in.Frame
	if first >= w.end() {
		return keyframe{}
	}
	start := max(first, w.First)
	k := keyframe{input: input, frame: start - w.origin(), skip: start - first}
	k.frames = guideFrames(min(in.Frames-k.skip, w.end()-start))
	// As in ComfyUI, the sound ends within the window's, of which a frame takes 5/3 latents.
	latents := (3*latent.SoundLength(w.made) - 5*k.frame) / 3
	k.samples = min(max(in.samples-splice.SampleAt(k.skip), 0), latents*latent.Hop)
	return k
}

// conditions returns its picture and then its sound, either of which may have no tokens.
func (k keyframe) conditions(width, height int) []dit.Condition {
	picture := dit.Condition{Anchor: dit.Keyframe, Frame: k.frame}
	if k.frames > 0 {
		picture.Video = videovae.ConditionShape(k.frames, height, width)
	}
	return []dit.Condition{picture, {Anchor: dit.Keyframe, Frame: k.frame, Audio: audiovae.Length(k.samples)}}
}

// mediaOf returns a keyframe's frames, or none, and its sound, or nil.
func (r *Request) mediaOf(k keyframe) (frames []*media.Picture, sound *media.Sound) {
	if k.frames > 0 {
		frames = r.frames[k.input][k.skip:][:k.frames]
	}
	if k.samples > 0 {
		sound = r.sounds[k.input].Cut(splice.SampleAt(k.skip), k.samples)
	}
	return frames, sound
}
