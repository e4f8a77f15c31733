package tui

import (
	"cmp"
	"fmt"
	"image"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

// A desk is the next take as it is being composed, and what the session says of it.
type desk struct {
	session.Order
	randomSeed bool
	// proposed is the canvas last taken from a first frame, which another may replace.
	proposed [2]int

	about   session.About
	library presets.Library
	wording prompt.Wording

	// plan is the newest that worked, and problem says why the recipe has none, if so.
	plan    session.Plan
	problem error
	// ownSteps is what the last plan made of no number of steps, which a turbo LoRA changes.
	ownSteps int
	// ownCanvas is what it made of no canvas, which a clip to extend changes.
	ownCanvas image.Point
	// mute holds the videos found to have no soundtrack.
	mute map[string]bool
}

func (d *desk) width() int  { return cmp.Or(d.Recipe.Width, d.ownCanvas.X, d.about.Width) }
func (d *desk) height() int { return cmp.Or(d.Recipe.Height, d.ownCanvas.Y, d.about.Height) }
func (d *desk) steps() int  { return cmp.Or(d.Recipe.Steps, d.ownSteps, d.about.Steps) }

// frames counts those to be made, which an extension does not round.
func (d *desk) frames() int {
	frames := cmp.Or(d.Recipe.Frames, d.about.Frames)
	if d.extends() {
		return frames
	}
	return session.RoundFrames(frames)
}

// draftSteps is where a draft pauses: by default after the model's share of the steps or else a
// fifth, and never at the end.
func (d *desk) draftSteps() int {
	usual := max(2, d.steps()/5)
	if own := d.about; own.DraftSteps > 0 {
		usual = (own.DraftSteps*d.steps() + own.Steps - 1) / own.Steps
	}
	return max(1, min(cmp.Or(d.PauseAfter, usual), d.steps()-1))
}

func (d *desk) huntSeeds() int { return cmp.Or(d.Seeds, 4) }

func (d *desk) rollSeed() { d.Recipe.Seed = rand.Uint64N(1e6) }

// presetOf names a preset that has just these settings, if there is one.
func (d *desk) presetOf(speed presets.Speed) string {
	name := ""
	speed.Steps = cmp.Or(speed.Steps, d.about.Steps)
	for _, preset := range d.library {
		preset.Steps = cmp.Or(preset.Steps, d.about.Steps)
		if preset.Speed == speed && (name == "" || preset.Name == d.Preset) {
			name = preset.Name
		}
	}
	return name
}

// usePreset drops any mid-run changes of a reopened take, which would override the settings.
func (d *desk) usePreset(name string, speed presets.Speed) {
	d.Preset, d.Recipe.Speed, d.Recipe.Changes = name, speed, nil
}

// order returns the recipe as an order of its own, sharing nothing with the desk.
func (d *desk) order() session.Order {
	r := d.Recipe.WithPaths(func(path string) string { return path })
	if r.Window == 0 && !d.extends() {
		r.Overlap = 0
	}
	return session.Order{Recipe: r, Preset: d.presetOf(r.Speed)}
}

// accept takes in a recipe's plan, and what that found out about things that the recipe left open.
func (d *desk) accept(recipe session.Recipe, plan session.Plan) {
	if d.plan = plan; recipe.Steps == 0 {
		d.ownSteps = plan.Recipe.Steps
	}
	if recipe.Width == 0 {
		d.ownCanvas = image.Pt(plan.Recipe.Width, plan.Recipe.Height)
	}
	for i, ref := range plan.Recipe.References {
		if i < len(d.Recipe.References) && d.Recipe.References[i].Path == ref.Path {
			d.Recipe.References[i].Type = ref.Type
		}
		if ref.Type == session.Video && !ref.Silent && ref.Audio == "" {
			d.mute[ref.Path] = len(plan.Inputs[i].Labels) == 1
		}
	}
}

// cautions are what the user should know of a recipe that can run.
func (d *desk) cautions() []string {
	cautions := slices.Clone(d.plan.Warnings)
	if estimate := d.plan.Estimate; estimate.Capacity > 0 && estimate.Bytes > estimate.Capacity {
		cautions = append(cautions, fmt.Sprintf("it needs %s and the device has %s: weights will be streamed, or it may not fit",
			memory(estimate.Bytes), memory(estimate.Capacity)))
	}
	return cautions
}

// brief leaves the inputs' folders out of a message, so that its remedy still fits a narrow window.
func (d *desk) brief(message string) string {
	d.Recipe.WithPaths(func(path string) string {
		message = strings.ReplaceAll(message, path, filepath.Base(path))
		return path
	})
	return message
}
