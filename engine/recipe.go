package engine

import (
	"slices"

	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/presets"
)

// DefaultSeed is the seed of a recipe file that names none.
const DefaultSeed = 42

// A Recipe is everything that decides a clip. A zero size, length or number of steps stands for the
// model's own.
type Recipe struct {
	// Version is that of the JSON form. Planning sets it.
	Version int    `json:"version,omitempty"`
	Prompt  string `json:"prompt"`
	Width   int    `json:"width,omitempty"`
	Height  int    `json:"height,omitempty"`
	// Frames is rounded up to 17n + 5.
	Frames int    `json:"frames,omitempty"`
	Seed   uint64 `json:"seed"`

	// FirstFrame and LastFrame are picture files. Unless told otherwise the first is stretched to
	// the canvas and the last is cropped, as in h3.c.
	FirstFrame string `json:"first_frame,omitempty"`
	LastFrame  string `json:"last_frame,omitempty"`
	FirstFit   Fit    `json:"first_fit,omitzero"`
	LastFit    Fit    `json:"last_fit,omitzero"`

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

	presets.Speed
	// Changes are the speed settings chosen mid-run, in order.
	Changes []Change `json:"changes,omitempty"`
}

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

// A Reference is a picture, video or sound for the clip to draw on.
type Reference struct {
	Type media.Kind `json:"type"`
	// Path is a file, or for a video also a folder of numbered pictures.
	Path string `json:"path"`
	// Silent leaves out a video's soundtrack, and Audio is a file to use in its place.
	Silent bool   `json:"silent,omitempty"`
	Audio  string `json:"audio,omitempty"`
	// Start and Seconds trim a video or a sound. Zero Seconds runs to its end.
	Start   float64 `json:"start,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// A Change replaces all speed settings once After steps are done. If its Steps differs, the steps
// that remain are spread evenly over what is left of the schedule.
type Change struct {
	After int `json:"after"`
	presets.Speed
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
	paths := []*string{&r.FirstFrame, &r.LastFrame}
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
