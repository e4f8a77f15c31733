package engine

import (
	"slices"

	"github.com/h3studio/h3studio/presets"
)

// DefaultSeed is the seed of a recipe file that names none.
const DefaultSeed = 42

// A Recipe is everything that decides a clip. A zero size, length or number of steps stands for the
// model's own, but with no size at all the canvas takes the shape of [Recipe.CanvasPicture].
type Recipe struct {
	// Version is that of the JSON form. Planning sets it.
	Version int    `json:"version,omitempty"`
	Prompt  string `json:"prompt"`
	// OriginalPrompt is the text that a language model expanded into Prompt. It decides nothing. Clips carry it, so
	// clear it when another prompt replaces that one.
	OriginalPrompt string `json:"original_prompt,omitempty"`

	Width  int `json:"width,omitempty"`
	Height int `json:"height,omitempty"`
	// Frames is rounded up to 17n + 5. With Extend it counts the new frames, and is not rounded.
	Frames int    `json:"frames,omitempty"`
	Seed   uint64 `json:"seed"`

	// FirstFrame and LastFrame are picture files. Unless told otherwise they are cropped to the canvas.
	FirstFrame string `json:"first_frame,omitempty"`
	LastFrame  string `json:"last_frame,omitempty"`
	FirstFit   Fit    `json:"first_fit,omitzero"`
	LastFit    Fit    `json:"last_fit,omitzero"`
	// Pins are pictures, clips and sounds for any frames.
	Pins []Pin `json:"pins,omitempty"`

	// Window, unless zero, makes the clip in windows of so many frames. Each is given the last Overlap
	// frames that came before it, and reads its entry of WindowPrompts, or Prompt if it has none.
	Window        int      `json:"window,omitempty"`
	Overlap       int      `json:"overlap,omitempty"`
	WindowPrompts []string `json:"window_prompts,omitempty"`
	// Loop makes a clip whose end leads into its start. Frames is then rounded to the nearest 17n.
	Loop bool `json:"loop,omitempty"`
	// Extend is a clip to continue.
	Extend Extension `json:"extend,omitzero"`
	// Soundtrack is a file whose sound replaces the clip's. The model does not hear it.
	Soundtrack string `json:"soundtrack,omitempty"`
	// LipSync is a file whose sound the model hears and the clip carries, from LipSyncStart seconds into it. It
	// begins at the first frame that is made.
	LipSync      string  `json:"lip_sync,omitempty"`
	LipSyncStart float64 `json:"lip_sync_start,omitempty"`
	// Edit is a clip to remake a part of. Frames is then its length, or the new frames of a bridge.
	Edit Edit `json:"edit,omitzero"`
	// Control is for Fun ControlNet.
	Control Control `json:"control,omitzero"`

	References []Reference `json:"references,omitempty"`
	// ReferenceImageSize is "match" (or empty) to shrink pictures to the canvas's area, or "max" to
	// shrink them to the model's largest size.
	ReferenceImageSize string `json:"reference_image_size,omitempty"`
	// ReferenceImageShortEdge sizes reference pictures as diffusers does, enlarging too. The other
	// two do so for reference videos.
	ReferenceImageShortEdge int `json:"reference_image_short_edge,omitempty"`
	CanvasShortEdge         int `json:"canvas_short_edge,omitempty"`
	CanvasMaxPixels         int `json:"canvas_max_pixels,omitempty"`

	LoRAs LoRAs `json:"lora,omitempty"`
	// VDN, unless empty, is the folder of a VDN-H3 stage, whose attention replaces the DiT's.
	VDN string `json:"vdn,omitempty"`
	// VideoShift and AudioShift, unless zero, replace the shifts of the model's schedules.
	VideoShift float32 `json:"video_shift,omitempty"`
	AudioShift float32 `json:"audio_shift,omitempty"`
	// Sampler is Euler unless set. Schedule, unless empty, replaces the even spacing of the noise levels.
	Sampler  Sampler   `json:"sampler,omitempty"`
	Schedule Scheduler `json:"schedule,omitempty"`

	presets.Speed
	// Changes are the speed settings chosen mid-run, in order.
	Changes []Change `json:"changes,omitempty"`

	// MadeBy is set in the recipe that a clip carries. It decides nothing: other files only give a warning.
	MadeBy Maker `json:"made_by,omitzero"`
}

// A Sampler is a way to step from one noise level to the next.
type Sampler string

// The samplers, by ComfyUI's names. Each takes one pass for a step.
const (
	Euler        Sampler = "euler"
	ResMultistep Sampler = "res_multistep"
)

// A Scheduler is a way to space the noise levels, before they are shifted.
type Scheduler string

// The schedulers, by ComfyUI's names.
const (
	Simple Scheduler = "simple"
	Beta   Scheduler = "beta"
)

// A Fit says how a keyframe of another shape fills the canvas.
type Fit struct {
	Mode FitMode `json:"mode,omitempty"`
	// Shift moves a crop or a padded picture from the centre, to the left or top at −1 and to the
	// right or bottom at 1.
	Shift float64 `json:"shift,omitempty"`
}

// FitMode is a way to fill the canvas.
type FitMode string

// The ways to fill the canvas. Pad adds black.
const (
	Stretch FitMode = "stretch"
	Crop    FitMode = "crop"
	Pad     FitMode = "pad"
)

// A Pin is a picture for one of a recipe's Frames, or a clip or a sound that begins there. Frames count from 0, or
// back from -1, which is the last. Unless told otherwise it is cropped.
type Pin struct {
	Frame int    `json:"frame"`
	Path  string `json:"path"`
	Fit   Fit    `json:"fit,omitzero"`
	// Silent leaves out a clip's sound.
	Silent bool `json:"silent,omitempty"`
}

// An Extension names the source of a clip that continues another.
type Extension struct {
	// Path is a video, a folder of numbered pictures, or the master of a take.
	Path string `json:"path,omitempty"`
	// Take is a finished take, from which a session fills in an empty Path.
	Take string `json:"take,omitempty"`
	// Frames of the source are continued. Planning makes zero all of them.
	Frames int `json:"frames,omitempty"`
	// NewOnly leaves the source out of the clip.
	NewOnly bool `json:"new_only,omitempty"`
}

// A Reference is a picture, video or sound for the clip to draw on.
type Reference struct {
	Type Kind `json:"type"`
	// Path is a file, or for a video also a folder of numbered pictures.
	Path string `json:"path"`
	// Silent leaves out a video's soundtrack, and Audio is a file to use in its place.
	Silent bool   `json:"silent,omitempty"`
	Audio  string `json:"audio,omitempty"`
	// Start and Seconds trim a video or a sound. Zero Seconds runs to its end.
	Start   float64 `json:"start,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// A Change replaces all speed settings once After steps are done, counting every window. If its Steps
// differs, the steps that remain of the window are spread evenly over what is left of its schedule.
type Change struct {
	After int `json:"after"`
	presets.Speed
}

// HasKeyframes reports whether there is a first frame, a last frame or a pin.
func (r Recipe) HasKeyframes() bool {
	return r.FirstFrame != "" || r.LastFrame != "" || len(r.Pins) > 0
}

// SpeedAt returns the settings in force once done steps are done.
func (r Recipe) SpeedAt(done int) presets.Speed {
	speed := r.Speed
	for _, change := range r.Changes {
		if change.After <= done {
			speed = change.Speed
		}
	}
	return speed
}

// WithPaths returns a copy of r in which each input's path is replaced by what rename makes of it.
// LoRAs are weights, not inputs.
func (r Recipe) WithPaths(rename func(path string) string) Recipe {
	r.References, r.Changes, r.LoRAs = slices.Clone(r.References), slices.Clone(r.Changes), slices.Clone(r.LoRAs)
	r.Pins, r.WindowPrompts = slices.Clone(r.Pins), slices.Clone(r.WindowPrompts)
	paths := []*string{
		&r.FirstFrame, &r.LastFrame, &r.Extend.Path, &r.Soundtrack,
		&r.LipSync, &r.Edit.Source.Path, &r.Edit.BridgeTo.Path, &r.Edit.Mask, &r.Control.Video,
	}
	for i := range r.Pins {
		paths = append(paths, &r.Pins[i].Path)
	}
	for i := range r.References {
		paths = append(paths, &r.References[i].Path, &r.References[i].Audio)
	}
	for _, path := range paths {
		if *path != "" {
			*path = rename(*path)
		}
	}
	return r
}

// WithWeights is WithPaths for the LoRAs, in order, and then the VDN stage.
func (r Recipe) WithWeights(rename func(path string) string) Recipe {
	r.LoRAs = slices.Clone(r.LoRAs)
	for i := range r.LoRAs {
		r.LoRAs[i].Path = rename(r.LoRAs[i].Path)
	}
	if r.VDN != "" {
		r.VDN = rename(r.VDN)
	}
	return r
}
