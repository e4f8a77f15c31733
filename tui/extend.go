package tui

import (
	"cmp"
	"fmt"
	"path/filepath"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session"
)

// offerExtension asks where to continue a take from, if the playhead stands within it.
func (m *model) offerExtension(take session.Take) tea.Cmd {
	from := func(frames int) func() tea.Cmd {
		return func() tea.Cmd {
			r := take.Recipe
			if last := len(r.Windows()) - 1; last < len(r.WindowPrompts) {
				r.Prompt = cmp.Or(r.WindowPrompts[last], r.Prompt)
			}
			r.Seed, r.Frames, r.Speed, r.Changes = m.desk.Recipe.Seed, m.desk.frames(), r.SpeedAt(take.Steps), nil
			r.Overlap = min(cmp.Or(r.Overlap, usualOverlap), (cmp.Or(frames, take.Recipe.Length())-1)/stride*stride+1)
			r.WindowPrompts = nil
			m.setRecipe(r)
			m.changeInputs(dropKeyframes)
			return m.extend(session.Extension{Take: take.ID, Frames: frames})
		}
	}
	kept := m.playhead.first + m.playhead.frame + 1
	if !m.playhead.paused || kept >= take.Recipe.Length() {
		return from(0)()
	}
	m.dialog = newMenu("Extend take "+take.ID, "", choice{"From its end", "", from(0)},
		choice{fmt.Sprintf("From the playhead, at %.2f s", clipSeconds(kept-1)), "redoes what follows", from(kept)})
	return nil
}

func (m *model) extend(source session.Extension) tea.Cmd {
	m.removeInput(firstFrame)
	if frames := m.desk.frames(); frames == session.RoundFrames(frames) {
		m.desk.Recipe.Frames = frames - 1 // the model repeats the source's last frame, and one more would cost a whole chunk
	}
	m.desk.Recipe.Extend = source
	m.goTo(inPrompt)
	return m.say("Write what happens next. Enter adds %.2f s to %s.", clipSeconds(m.desk.frames()), sourceName(source))
}

// useWhole takes a file as the clip to extend or as the soundtrack, which the model does not get as inputs.
func (m *model) useWhole(s slot, path string, file picked) tea.Cmd {
	name := filepath.Base(path)
	switch {
	case s == soundtrack && file.Kind != session.Audio && !file.HasSound:
		return refuse("%s has no sound, so it cannot be the soundtrack.", name)
	case s == soundtrack:
		m.desk.Recipe.Soundtrack = path
		m.showInput(s)
		return m.say("%s replaces the clip's sound. The model does not hear it, so lips may not match.", name)
	case file.Kind == session.Audio || file.Seconds == 0:
		return refuse("%s is not a video, so it cannot be extended. A picture can be the first frame.", name)
	}
	m.desk.Recipe.Width, m.desk.Recipe.Height = 0, 0 // the plan finds the canvas that suits the video
	return m.extend(session.Extension{Path: path})
}

func sourceName(source session.Extension) string {
	if source.Take != "" {
		return "take " + source.Take
	}
	return filepath.Base(source.Path)
}

// summary says what one of the slots after the references holds, or nothing if it is empty.
func (d *desk) summary(s slot) string {
	switch r := d.Recipe; {
	case s == pins:
		return when(len(r.Pins) > 0, count(len(r.Pins), "pin"))
	case s == source && d.extends():
		return dotted(sourceName(r.Extend), when(r.Extend.NewOnly, "new only"), when(r.Extend.Frames > 0, fmt.Sprintf("at %.2f s", clipSeconds(r.Extend.Frames))))
	case s == soundtrack && r.Soundtrack != "":
		return filepath.Base(r.Soundtrack)
	}
	return ""
}

// wholeActions are those of the slots after the references.
func (m *model) wholeActions(s slot) []action {
	r, filled := &m.desk.Recipe, m.desk.summary(s) != ""
	return []action{
		act("enter", "timeline", "", do(func() { m.goTo(inTimeline) })).only(s == pins),
		act("x delete backspace", "remove", "", do(func() { m.removeInput(s) })).only(filled && s != pins),
		act("n", "new frames only", "Leave the clip that is extended out of the take, or put it back", do(func() { r.Extend.NewOnly = !r.Extend.NewOnly })).only(filled && s == source),
		act("a", "listen", "", func() tea.Cmd { return m.playFile(r.Soundtrack, filepath.Base(r.Soundtrack)) }).only(filled && s == soundtrack),
	}
}
