package fields

import (
	"cmp"
	"math"

	"github.com/h3studio/h3studio/engine"
)

// Recipes returns the recipe of a take, unless that is gone.
type Recipes func(take string) (engine.Recipe, bool)

// EditOf returns what an edit of that range takes from the recipe of its source, given its flags. The same seed
// would make much the same again. earlier has the takes that the source was made from.
func EditOf(source engine.Recipe, part engine.Range, given func(flags ...string) bool, earlier Recipes) engine.Recipe {
	r := engine.Recipe{Seed: source.Seed + 1}
	Inherit(&r, source)
	if given("outpaint", "upscale", "width", "height") {
		r.RenderWidth, r.RenderHeight = 0, 0
	}
	if given("upscale") {
		r.Steps = 0 // a second pass has its own
	}
	// The prompt may name the keyframes, so they stay wherever the frames keep their numbers and their shape.
	if source.Frames == source.Length() && !given("outpaint", "bridge-to") {
		r.FirstFrame, r.FirstFit = source.FirstFrame, source.FirstFit
		r.LastFrame, r.LastFit = source.LastFrame, source.LastFit
		r.Pins = source.Pins
	}

	end := cmp.Or(part.End*engine.FPS, float64(source.Length()))
	middle := moment{source, int(part.Start*engine.FPS+end) / 2}
	written := source
	if part != (engine.Range{}) {
		written = middle.prompted(earlier)
	}
	r.Prompt, r.OriginalPrompt = written.Prompt, written.OriginalPrompt
	if written.HasKeyframes() && !r.HasKeyframes() && r.OriginalPrompt != "" { // expanding it told of the keyframes
		r.Prompt, r.OriginalPrompt = r.OriginalPrompt, ""
	}
	if !given("bridge-to") && middle.hasUsersSound(earlier) {
		r.Edit.Only = engine.PictureStream
	}
	return r
}

// ExtensionOf returns a source's recipe as it stands after so many frames, for a user to go on from. It lacks what
// held only for the source's own frames, but for the keyframes, whose removal changes the prompt.
func ExtensionOf(source engine.Recipe, frames int) engine.Recipe {
	r := source
	r.Speed = source.SpeedAt(math.MaxInt)
	dropSecondPassSteps(&r, source)
	written := moment{source, frames - 1}.inWindow()
	r.Prompt, r.OriginalPrompt = written.Prompt, written.OriginalPrompt
	if heard := frames - (source.Length() - source.Frames); r.LipSync != "" && heard >= 0 {
		r.LipSyncStart += float64(heard) / engine.FPS
	} else {
		r.LipSync, r.LipSyncStart = "", 0
	}
	r.WindowPrompts, r.Changes, r.Loop, r.Edit, r.Control = nil, nil, false, engine.Edit{}, engine.Control{}
	return r
}

// dropSecondPassSteps gives r the model's steps if its source is an upscale, whose own are too few for new frames.
func dropSecondPassSteps(r *engine.Recipe, source engine.Recipe) {
	if source.Edit.Upscale > 0 {
		r.Steps = 0
	}
}

// A moment is a frame of a take's clip.
type moment struct {
	engine.Recipe
	frame int
}

// maxGenerations ends a search through takes whose numbers have come to mean other takes, and so form a circle.
const maxGenerations = 1000

// before returns the same moment in the take that was edited, extended or bridged to.
func (m moment) before(earlier Recipes) (moment, bool) {
	take, frame := cmp.Or(m.Edit.Source.Take, m.Extend.Take), m.frame
	if start := m.Length() - m.Edit.BridgeTo.Frames; m.Edit.BridgeTo.Frames > 0 && frame >= start {
		take, frame = m.Edit.BridgeTo.Take, frame-start
	}
	if take == "" {
		return m, false
	}
	recipe, found := earlier(take)
	return moment{recipe, frame}, found
}

// isNew reports whether the moment lies in the time that its own take made or remade.
func (m moment) isNew() bool {
	first, part := m.Length()-m.Edit.BridgeTo.Frames-m.Frames, m.Edit.Range
	seconds := (float64(m.frame) + 0.5) / engine.FPS
	return m.frame >= first && m.frame < first+m.Frames && seconds >= part.Start && (part.End == 0 || seconds < part.End)
}

// prompted returns the recipe of the take that made the moment, with the prompt of its window.
func (m moment) prompted(earlier Recipes) engine.Recipe {
	for range maxGenerations {
		before, found := m.before(earlier)
		// An edit of the whole clip inherits one prompt, where its source may have had several.
		whole := m.Frames == m.Length() && m.Edit.Source.Take != "" && m.Edit.Range == engine.Range{}
		if !found || m.isNew() && (!whole || m.Prompt != before.Prompt) {
			break
		}
		m = before
	}
	return m.inWindow()
}

// inWindow returns the recipe with the prompt of the moment's window.
func (m moment) inWindow() engine.Recipe {
	for i, w := range m.Windows() {
		if i < len(m.WindowPrompts) && m.WindowPrompts[i] != "" && m.frame >= w.First && m.frame < w.First+w.Frames {
			m.Prompt, m.OriginalPrompt = m.WindowPrompts[i], ""
		}
	}
	return m.Recipe
}

// hasUsersSound reports whether the moment's sound is that of a soundtrack or a lip-sync track.
func (m moment) hasUsersSound(earlier Recipes) bool {
	for range maxGenerations {
		if m.LipSync != "" || m.Soundtrack != "" {
			return true
		}
		if m.isNew() && !m.Edit.KeepsSound() {
			break
		}
		before, found := m.before(earlier)
		if !found { // only the edit's own choice is left to go by
			return m.Edit.Source.Take != "" && m.Edit.Only == engine.PictureStream
		}
		m = before
	}
	return false
}
