package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/h3studio/h3studio/session"
)

// A slot is a place for an input: the index of a reference, or one of these.
type slot int

const (
	firstFrame slot = iota - 6
	lastFrame
	newReference
	pins
	source
	soundtrack
)

// whole reports whether a slot is about the clip as a whole, and so holds no single input of the model.
func (s slot) whole() bool { return s > newReference && s < 0 }

func (d *desk) slots() []slot {
	slots := []slot{firstFrame, lastFrame}
	if len(d.Recipe.References) > 0 && !d.anchored() {
		slots = nil
	}
	for i := range d.Recipe.References {
		slots = append(slots, slot(i))
	}
	return append(slots, newReference, pins, source, soundtrack)
}

// inputs lists the slots that hold a file.
func (d *desk) inputs() []slot {
	return slices.DeleteFunc(d.slots(), func(s slot) bool { return d.path(s) == "" })
}

func (d *desk) anchored() bool { return d.Recipe.FirstFrame != "" || d.Recipe.LastFrame != "" }

func (d *desk) path(s slot) string {
	switch s {
	case firstFrame:
		return d.Recipe.FirstFrame
	case lastFrame:
		return d.Recipe.LastFrame
	case newReference, pins, source, soundtrack:
		return ""
	}
	return d.Recipe.References[s].Path
}

// fit returns how a frame fills the canvas. Unless told, the first is stretched and the last cropped.
func (d *desk) fit(s slot) session.Fit {
	if s == firstFrame {
		return session.Fit{Mode: cmp.Or(d.Recipe.FirstFit.Mode, session.Stretch), Shift: d.Recipe.FirstFit.Shift}
	}
	return session.Fit{Mode: cmp.Or(d.Recipe.LastFit.Mode, session.Crop), Shift: d.Recipe.LastFit.Shift}
}

// planned returns a slot's input as the model gets it, once the plan has caught up.
func (d *desk) planned(s slot) (session.Input, bool) {
	inputs := slices.DeleteFunc(slices.Clone(d.plan.Inputs), func(input session.Input) bool { return input.Role == "pin" })
	i := slices.Index(d.inputs(), s)
	if i < 0 || i >= len(inputs) || inputs[i].Path != d.path(s) {
		return session.Input{}, false
	}
	return inputs[i], true
}

func (s slot) String() string {
	switch s {
	case firstFrame:
		return "First frame"
	case lastFrame:
		return "Last frame"
	case newReference:
		return "Reference"
	case pins:
		return "Pins"
	case source:
		return "Extend"
	case soundtrack:
		return "Soundtrack"
	}
	return fmt.Sprint("Reference ", int(s)+1)
}
