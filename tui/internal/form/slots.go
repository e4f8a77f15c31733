package form

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/format"
)

// A Slot is a place for an input: the index of a reference, or one of the negative constants.
type Slot int

// The slots that are not references.
const (
	FirstFrame Slot = -1 - iota
	LastFrame
	NewReference
	Pins
	Extension
	Soundtrack
	// These come with a recipe or a command, and are shown only while they are set.
	Edited
	LipSync
	ControlVideo
	Loop
)

// IsReference reports whether the slot is an index into the recipe's references.
func (s Slot) IsReference() bool { return s >= 0 }

// IsFrame reports whether the slot is the first or the last frame.
func (s Slot) IsFrame() bool { return s == FirstFrame || s == LastFrame }

// IsOptional reports whether the slot is shown only while it is set.
func (s Slot) IsOptional() bool { return s <= Edited }

func (s Slot) String() string {
	switch s {
	case FirstFrame:
		return "First frame"
	case LastFrame:
		return "Last frame"
	case NewReference:
		return "Reference"
	case Pins:
		return "Pins"
	case Extension:
		return "Extend"
	case Soundtrack:
		return "Soundtrack"
	case Edited:
		return "Edits"
	case LipSync:
		return "Lip sync"
	case ControlVideo:
		return "Control"
	case Loop:
		return "Loop"
	}
	return fmt.Sprint("Reference ", int(s)+1)
}

// Clear empties the slot in a recipe.
func (s Slot) Clear(r *session.Recipe) {
	switch s {
	case FirstFrame:
		r.FirstFrame = ""
	case LastFrame:
		r.LastFrame = ""
	case NewReference:
	case Pins:
		r.Pins = nil
	case Extension:
		r.Extend = session.Extension{}
	case Soundtrack:
		r.Soundtrack = ""
	case Edited:
		r.Edit = session.Edit{}
	case LipSync:
		r.LipSync, r.LipSyncStart = "", 0
	case ControlVideo:
		r.Control = session.Control{}
	case Loop:
		r.Loop = false
	default:
		r.References = slices.Delete(r.References, int(s), int(s)+1)
	}
}

// Slots lists the slots to show.
func (f *Form) Slots() []Slot {
	slots := append(f.OptionalSlots(), FirstFrame, LastFrame) // those come first, so that no scrolling hides them
	for i := range f.Recipe.References {
		slots = append(slots, Slot(i))
	}
	return append(slots, NewReference, Pins, Extension, Soundtrack)
}

// OptionalSlots lists those that are set.
func (f *Form) OptionalSlots() []Slot {
	return slices.DeleteFunc([]Slot{Edited, LipSync, ControlVideo, Loop}, func(s Slot) bool { return f.Summary(s) == "" })
}

// Inputs lists the frames and references that hold a file.
func (f *Form) Inputs() []Slot {
	return slices.DeleteFunc(f.Slots(), func(s Slot) bool { return f.Path(s) == "" })
}

// Path is the file of a frame or a reference. Other slots have a Summary.
func (f *Form) Path(s Slot) string {
	switch {
	case s == FirstFrame:
		return f.Recipe.FirstFrame
	case s == LastFrame:
		return f.Recipe.LastFrame
	case s.IsReference():
		return f.Recipe.References[s].Path
	}
	return ""
}

// Summary says what a slot with no Path holds. It is empty if that holds nothing.
func (f *Form) Summary(s Slot) string {
	switch r := f.Recipe; {
	case s == Pins && len(r.Pins) > 0:
		return format.Count(len(r.Pins), "pin")
	case s == Extension && f.Extends():
		from := format.If(r.Extend.Frames > 0, "at "+format.Time(r.Extend.Frames))
		return format.Join(f.ExtensionSource(), format.If(r.Extend.NewOnly, "new only"), from)
	case s == Soundtrack && r.Soundtrack != "":
		return filepath.Base(r.Soundtrack)
	case s == Edited && r.Edit != session.Edit{}:
		return sourceName(r.Edit.Source.Take, r.Edit.Source.Path)
	case s == LipSync && r.LipSync != "":
		return filepath.Base(r.LipSync)
	case s == ControlVideo && r.Control != session.Control{}:
		return sourceName("", r.Control.Video)
	case s == Loop && r.Loop:
		return "on"
	}
	return ""
}

// ExtensionSource names the take or the file that is extended.
func (f *Form) ExtensionSource() string {
	return sourceName(f.Recipe.Extend.Take, f.Recipe.Extend.Path)
}

func sourceName(take, path string) string {
	if take != "" {
		return "take " + take
	}
	return filepath.Base(cmp.Or(path, "no video"))
}

// Fit returns how a frame fills the canvas. Unless told, it is cropped.
func (f *Form) Fit(s Slot) session.Fit {
	fit := f.Recipe.LastFit
	if s == FirstFrame {
		fit = f.Recipe.FirstFit
	}
	fit.Mode = cmp.Or(fit.Mode, session.Crop)
	return fit
}

// Planned returns a slot's input as the model gets it, once the plan has caught up.
func (f *Form) Planned(s Slot) (session.Input, bool) {
	isPin := func(input session.Input) bool { return input.Role == "pin" }
	inputs := slices.DeleteFunc(slices.Clone(f.Plan.Inputs), isPin)
	i := slices.Index(f.Inputs(), s)
	if i < 0 || i >= len(inputs) || inputs[i].Path != f.Path(s) {
		return session.Input{}, false
	}
	return inputs[i], true
}
