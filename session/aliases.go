package session

import (
	"github.com/h3studio/h3studio/engine"
)

// These are the engine's own types, so that a front end needs no other import.
type (
	// About describes a model: its name, defaults and prompts to try.
	About = engine.About
	// A Recipe is everything that decides a clip.
	Recipe = engine.Recipe
	// A Reference is a picture, video or sound for the clip to draw on.
	Reference = engine.Reference
	// A Pin is a picture, a clip or a sound at one frame.
	Pin = engine.Pin
	// An Edit remakes part of a clip.
	Edit = engine.Edit
	// A Control is a video for the picture to follow.
	Control = engine.Control
	// A Range is the seconds that an edit remakes.
	Range = engine.Range
	// An Extension names the source of a clip that continues another.
	Extension = engine.Extension
	// A Window is a stretch of a clip that is denoised in one piece.
	Window = engine.Window
	// A LoRA is an adapter of the DiT, with its strength.
	LoRA = engine.LoRA
	// A Fit says how a keyframe of another shape fills the canvas.
	Fit = engine.Fit
	// FitMode is a way to fill the canvas.
	FitMode = engine.FitMode
	// An Input is a keyframe or a reference as the model gets it, with its labels and its cost.
	Input = engine.Input
	// A Phase is one kind of work in a take.
	Phase = engine.Phase
	// Progress says how far a phase has come.
	Progress = engine.Progress
	// A Picture is 8-bit RGB.
	Picture = engine.Picture
	// Kind says whether a file is a picture, a video or a sound.
	Kind = engine.Kind
)

// The ways to fill the canvas.
const (
	Stretch = engine.Stretch
	Crop    = engine.Crop
	Pad     = engine.Pad
)

// The kinds of file.
const (
	Image = engine.Image
	Video = engine.Video
	Audio = engine.Audio
)

// The phases, in the order in which they first run.
const (
	EncodingText   = engine.EncodingText
	EncodingInputs = engine.EncodingInputs
	Loading        = engine.Loading
	Denoising      = engine.Denoising
	Previewing     = engine.Previewing
	Preparing      = engine.Preparing
	Writing        = engine.Writing
	DecodingSound  = engine.DecodingSound
	DecodingVideo  = engine.DecodingVideo
)

// Every clip's frame rate, the most frames in one window, and the most pins.
const (
	FPS       = engine.FPS
	MaxFrames = engine.MaxFrames
	MaxPins   = engine.MaxPins
)

// FramesFor returns the frames of a clip that is asked to last that long.
func FramesFor(seconds float64) int { return engine.FramesFor(seconds) }

// RandomSeed returns what a seed of -1 stands for.
func RandomSeed() uint64 { return engine.RandomSeed() }

// RoundFrames rounds up to a length that the model can make.
func RoundFrames(frames int) int { return engine.RoundFrames(frames) }

// ParseLoRA reads FILE[:STRENGTH][:ORDER], as --lora does.
func ParseLoRA(text string) LoRA { return engine.ParseLoRA(text) }

// NearestCanvas rounds a size to a canvas that the model can make, shrinking it if need be.
func NearestCanvas(width, height int) (int, int) { return engine.NearestCanvas(width, height) }
