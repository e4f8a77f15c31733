package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// A section is the actions of one part of the help.
type section struct {
	title   string
	actions []action
	// local actions make sense only in their pane.
	local bool
}

func (m *model) sections() []section {
	return []section{
		{"In the prompt", m.promptActions(), true},
		{"In any pane", slices.Concat(m.draftActions(), m.runningActions(), m.composeActions(), m.generalActions()), false},
		{"In the inputs", m.inputActions(), true},
		{"In the settings", m.settingsActions(), true},
		{"On a take, in the viewer or the list", m.takeActions(), false},
		{"Watching", slices.Concat(m.playbackActions(), m.loupeActions(), m.viewerActions()), true},
		{"In the list of takes", slices.Concat(m.queueActions(), m.historyActions()), true},
		{"On the timeline", m.timelineActions(), true},
		{"In the shot list", m.shotActions(), true},
		{"Comparing", m.comparisonActions(), true},
	}
}

func (m *model) showHelp() {
	t, page := m.theme, newPage("Help")
	for _, s := range m.sections() {
		page.add(t.accent.bold().of(s.title + "\n"))
		for _, a := range s.actions {
			page.facts(t, a.Help().Key, a.about)
		}
		page.add(t.text.of("\n"))
	}
	page.add(t.accent.bold().of("Commands, in the palette or the prompt\n"))
	for _, b := range m.bangs() {
		page.facts(t, "!"+b.name, b.about)
	}
	page.add(t.text.of("\n"), t.accent.bold().of("This studio\n"))
	page.facts(t, "Model", m.info.Model.Name, "Its words", strings.Join(m.info.Model.Words, " "), "Notes", strings.Join(m.info.Notes, "\n"))
	page.facts(t, "Pictures", m.pictures())
	m.dialog = page
}

func (m *model) pictures() string {
	return describePictures(m.canvas.Support.Protocol, m.forcedPictures)
}

func (m *model) openPalette(typed string) {
	choices := []choice{{"Start a take", "enter", func() tea.Cmd { return m.start(0, 1) }}}
	available := m.actions()
	for _, s := range m.sections() {
		if !s.local {
			available = append(available, s.actions...)
		}
	}
	for _, a := range available {
		listed := slices.ContainsFunc(choices, func(c choice) bool { return c.text == a.about })
		if a.Enabled() && a.about != "" && !listed && a.Help().Key == a.Keys()[0] {
			choices = append(choices, choice{a.about, a.Help().Key, a.run})
		}
	}
	for _, c := range m.settings.controls() {
		choices = append(choices, choice{"Set " + strings.ToLower(c.label), c.get(m.tuned()), func() tea.Cmd { return m.askSetting(c, "") }})
	}
	for _, preset := range m.desk.library {
		choices = append(choices, choice{"Use the preset " + preset.Name, cmp.Or(preset.About, "your own"), func() tea.Cmd {
			return m.tune(func(d *desk) error { return presetControl().set(d, preset.Name) })
		}})
	}
	palette := newMenu("Commands", "", choices...)
	palette.special = m.bangChoices
	palette.paste(typed)
	m.dialog = palette
}
