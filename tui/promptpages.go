package tui

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/h3studio/h3studio/session"
)

func (m *model) showExactText() tea.Cmd {
	text, warnings := m.prompt.editor.Text(), m.prompt.warnings
	if text == "" {
		return m.say("The prompt is empty.")
	}
	if m.desk.problem == nil && m.desk.plan.Recipe.Prompt == text {
		text = m.desk.plan.Text
	}
	return later(func() ([]string, error) { return m.session.Pieces(m.ctx, text) }, func(pieces []string) tea.Cmd {
		t, page := m.theme, newPage("What the model gets · "+count(len(pieces), "token"))
		for _, warning := range warnings {
			page.add(t.warning.of("⚠ " + warning.Text + "\n"))
		}
		page.add(t.text.of(when(len(warnings) > 0, "\n")+text), t.faint.of("\n\nAs tokens:\n"))
		for _, piece := range wholeLetters(pieces) {
			page.add(t.soft.of(strings.ReplaceAll(piece, "\n", "↵")), t.rule.of("│"))
		}
		m.dialog = page
		return nil
	})
}

// wholeLetters joins the tokens that hold only part of a letter's bytes.
func wholeLetters(pieces []string) []string {
	var joined []string
	for _, piece := range pieces {
		if last := len(joined) - 1; last >= 0 && strings.ToValidUTF8(joined[last], "") != joined[last] {
			joined[last] += piece
		} else {
			joined = append(joined, piece)
		}
	}
	return joined
}

// diffPage shows how the recipe being composed departs from a take's.
func diffPage(t theme, take session.Take, d *desk) *page {
	page := newPage("From take " + take.ID + " to the next")
	was, now := take.Recipe, d.plan.Recipe
	for _, fact := range [][3]any{
		{"canvas", fmt.Sprintf("%dx%d", was.Width, was.Height), fmt.Sprintf("%dx%d", now.Width, now.Height)},
		{"frames", was.Frames, now.Frames}, {"window", was.Window, now.Window}, {"overlap", was.Overlap, now.Overlap}, {"pins", len(was.Pins), len(now.Pins)},
		{"seed", was.Seed, now.Seed},
	} {
		page.facts(t, fmt.Sprint(fact[0]), when(fact[1] != fact[2], fmt.Sprint(fact[1], " → ", fact[2])))
	}
	for _, setting := range was.Differences(now.Speed) {
		page.facts(t, setting.Key, setting.Get(was.Speed)+" → "+setting.Get(now.Speed))
	}
	page.add(t.text.of(when(len(page.parts) > 0, "\n")))
	differ := diffmatchpatch.New()
	for _, part := range differ.DiffCleanupSemantic(differ.DiffMain(was.Prompt, d.Recipe.Prompt, false)) {
		switch part.Type {
		case diffmatchpatch.DiffInsert:
			page.add(t.added.of(part.Text))
		case diffmatchpatch.DiffDelete:
			page.add(t.removed.of(part.Text))
		case diffmatchpatch.DiffEqual:
			page.add(t.text.of(part.Text))
		}
	}
	return page
}
