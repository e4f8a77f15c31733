package tui

import (
	"fmt"
	"image"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// settingsPane sets up the next take or, while live names one, changes a take that has begun.
type settingsPane struct {
	list canvas.List
	live string
	// liveDesk holds that take's settings.
	liveDesk desk
}

func (s *settingsPane) controls() []control {
	return slices.DeleteFunc(slices.Clone(allControls), func(c control) bool { return s.live != "" && !c.live })
}

func (s *settingsPane) control() control { return s.controls()[s.list.Index] }

// tweak turns the pane to a take, or with no id to the next one.
func (s *settingsPane) tweak(id string) {
	if s.live != id {
		s.live, s.list = id, canvas.List{}
	}
}

func (s *settingsPane) draw(p pen, box image.Rectangle, d *desk) {
	title := "Settings"
	if s.live != "" {
		title = "Live: take " + s.live
	}
	inside, controls := p.pane(box, title, p.cool.of(when(len(d.Recipe.LoRAs) > 0, "with "+lorasOf(d.Recipe)))), s.controls()
	for i, row := range s.list.Rows(p.Canvas, inside, len(controls), 1, nil) {
		drawControl(p, row, controls[i], d, i == s.list.Index && p.focused)
	}
	p.scrollHints(inside, &s.list, len(controls), 1)
	p.footnote(box, s.estimate(p.theme, d, box.Dx()-4)...)
}

func drawControl(p pen, row image.Rectangle, c control, d *desk, chosen bool) {
	if chosen {
		p.mark(row)
	}
	value := p.text.of(c.get(d))
	if c.live && c.key != "preset" && value.Text != c.get(&desk{about: d.about, ownSteps: d.ownSteps}) {
		value = p.cool.of(value.Text) // it departs from the exact computation
	}
	row, _ = canvas.Left(row, 40)
	more, row := canvas.Right(row, 2)
	text, row := canvas.Right(row, canvas.Width(value))
	less, row := canvas.Right(row, 2)
	p.Text(text, value)
	if row = p.Text(row, p.soft.of(c.label)); c.aside != nil && c.aside(d) != "" {
		p.Text(row, p.faint.of(" · "+c.aside(d)))
	}
	if chosen {
		p.Text(less, p.accent.of("‹"))
		p.Text(more, p.accent.of(" ›"))
		p.OnClick(less, p.presses("left"))
		p.OnClick(text, p.presses("enter"))
		p.OnClick(more, p.presses("right"))
	}
}

func (s *settingsPane) estimate(t theme, d *desk, width int) line {
	estimate := d.plan.Estimate
	switch {
	case s.live != "":
		return line{t.accent.of("applies from the next step")}
	case d.problem != nil:
		return line{t.bad.of("cannot run")}
	case d.plan.Steps == 0:
		return nil
	}
	about := "about "
	if !estimate.Learned {
		about = "a guess: "
	}
	cost := t.text.of(about + roughly(estimate.Seconds) + " · " + memory(estimate.Bytes))
	if len(d.cautions()) > 0 {
		cost = t.warning.of("⚠ " + cost.Text)
	}
	if label := t.warning.of(string(d.plan.Likeness) + " · "); d.plan.Likeness != session.SameTake {
		if canvas.Width(label, cost) > width {
			cost.Text = roughly(estimate.Seconds)
		}
		return line{label, cost}
	}
	return line{cost}
}

func (m *model) settingsActions() []action {
	c, list := m.settings.control(), &m.settings.list
	step := func(by int) func() tea.Cmd {
		return func() tea.Cmd { return m.tune(func(d *desk) error { return c.step(d, by) }) }
	}
	return slices.Concat(listActions(func(by int) { list.Move(by, len(m.settings.controls())) }), []action{
		act("left h -", "", "", step(-1)),
		act("right l + = space", "change", "Step through the usual values", step(1)).shownAs("←→"),
		act("enter", "type", "Type a value", func() tea.Cmd { return m.askSetting(c, "") }),
		act("r", "random seed", "Draw a new seed for every take", func() tea.Cmd {
			return m.tune(func(d *desk) error { return seedControl().set(d, "random") })
		}).only(m.settings.live == ""),
		act("w", "save preset", "Save the speed settings as a preset", func() tea.Cmd { return m.askPresetName(m.tuned().Recipe.Speed) }),
	})
}

// tuned is the desk that the settings pane changes.
func (m *model) tuned() *desk {
	if m.settings.live != "" {
		return &m.settings.liveDesk
	}
	return &m.desk
}

func (m *model) tweakLive(take session.Take) {
	m.goTo(inSettings)
	m.settings.tweak(take.ID)
	m.settings.liveDesk = desk{about: m.desk.about, library: m.desk.library}
	m.settings.liveDesk.Recipe.Speed = take.Recipe.SpeedAt(take.Steps)
}

// tune changes the next take, or sends the change to the take being tweaked.
func (m *model) tune(change func(*desk) error) tea.Cmd {
	d, id := m.tuned(), m.settings.live
	before := d.Recipe.Speed
	if err := change(d); err != nil {
		return refuse("%w", err)
	}
	if id == "" || d.Recipe.Speed == before {
		return nil
	}
	for _, setting := range d.Recipe.Differences(before) {
		if !setting.Live {
			_ = setting.Set(&d.Recipe.Speed, setting.Get(before)) // a value that it had is valid
		}
	}
	speed := d.Recipe.Speed
	return m.chores.inTurn(attempt(func() (any, error) { return nil, m.session.Change(m.ctx, id, speed) }, func(_ any, err error) tea.Cmd {
		if err == nil {
			return m.say("Take %s goes on with %s.", id, differences(speed, before))
		}
		if take, found := m.takes.find(id); found {
			d.Recipe.Speed = take.Recipe.SpeedAt(take.Steps)
		}
		return refuse("%w", err)
	}))
}

func (m *model) askSetting(c control, typed string) tea.Cmd {
	live := m.settings.live
	q := newQuestion(c.label, c.help, c.get(m.tuned()), func(text string) (tea.Cmd, error) {
		if m.settings.live != live {
			return refuse("Take %s ended before the change.", live), nil
		}
		trial := *m.tuned()
		if err := c.set(&trial, text); err != nil {
			return nil, err
		}
		return m.tune(func(d *desk) error { return c.set(d, text) }), nil
	})
	if m.dialog = q; typed != "" {
		q.Insert(typed)
	}
	return nil
}

func (m *model) askPresetName(speed presets.Speed) tea.Cmd {
	about := differences(speed, presets.Speed{})
	m.dialog = newQuestion("Save a preset", fmt.Sprintf("Name these settings, for the studio and for --preset: %s.", about), "", func(name string) (tea.Cmd, error) {
		return later(func() (presets.Library, error) {
			if err := m.session.SavePreset(m.ctx, presets.Preset{Name: name, About: about, Speed: speed}); err != nil {
				return nil, err
			}
			return m.session.Presets(m.ctx)
		}, func(library presets.Library) tea.Cmd {
			m.desk.library = library
			m.desk.usePreset(name, speed)
			return m.say("Saved the preset %s. The next take uses it.", name)
		}), nil
	})
	return nil
}
