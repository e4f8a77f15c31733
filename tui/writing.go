package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

func (m *model) promptActions() []action {
	blank, hasBlank := m.prompt.nextBlank()
	return []action{
		act("enter", "start", "Start a take", m.enter),
		act("tab", "next blank", "Complete a label or a camera move, or go to a template's next blank", do(func() { m.prompt.editor.Select(blank) })).only(hasBlank),
		act("ctrl+j shift+enter alt+enter", "", "Start a new line; so do shift+enter and alt+enter", do(func() { m.prompt.editor.Insert("\n") })),
		act("up", "", "On the first row, bring back an earlier prompt", do(func() { m.prompt.recall(1) })).only(m.prompt.editor.OnFirstRow()),
		act("down", "", "", do(func() { m.prompt.recall(-1) })).only(m.prompt.depth > 0 && m.prompt.editor.OnLastRow()),
		act("ctrl+z", "", "Undo", do(m.prompt.editor.Undo)),
		act("ctrl+y ctrl+shift+z", "", "Redo", do(m.prompt.editor.Redo)),
	}
}

func (m *model) draftActions() []action {
	steps := m.desk.draftSteps()
	return []action{
		act("ctrl+d", "draft", fmt.Sprintf("Draft: start a take and pause it after %s", count(steps, "step")), func() tea.Cmd { return m.start(steps, 1) }),
		act("ctrl+n", "seed hunt", fmt.Sprintf("Seed hunt: draft %d seeds, to choose among", m.desk.huntSeeds()), func() tea.Cmd { return m.start(steps, m.desk.huntSeeds()) }),
	}
}

func (m *model) composeActions() []action {
	return append([]action{
		act("ctrl+o", "open", "Pick a frame, a reference, or a clip to reopen", func() tea.Cmd { return m.browse("Open", m.offerUses) }),
		act("ctrl+s", "structure", "Wrap the prompt in H3's structure", m.wrap),
		act("ctrl+t", "templates", "Put in a template", do(m.offerTemplates)),
		act("ctrl+r", "history", "Search earlier prompts, and the model's own to try", do(m.offerHistory)),
		act("ctrl+g", "$EDITOR", "Edit the prompt in $EDITOR", m.editOutside),
		act("ctrl+x", "exact text", "Show the exact text that the model gets, its tokens and warnings", m.showExactText),
	}, m.weightsActions()...)
}

func (m *model) wrap() tea.Cmd {
	m.goTo(inPrompt)
	wrapped := prompt.Wrap(m.prompt.editor.Text(), m.desk.clip(), m.desk.wording)
	m.prompt.editor.SetText(wrapped)
	end := strings.LastIndex(wrapped, prompt.Story(wrapped)) + len(prompt.Story(wrapped))
	m.prompt.editor.Select(canvas.Range{Start: end, End: end})
	if blanks := prompt.Blanks(wrapped); len(blanks) > 0 {
		m.prompt.editor.Select(canvas.Range(blanks[0]))
	}
	return m.say("Wrapped; ctrl+z undoes it.")
}

func (m *model) offerTemplates() {
	var choices []choice
	for _, template := range prompt.Templates(m.prompt.editor.Text(), m.desk.clip(), m.desk.wording) {
		choices = append(choices, choice{template.Name, when(template.Whole, "replaces the prompt"), do(func() {
			m.goTo(inPrompt)
			m.prompt.fill(template)
		})})
	}
	m.dialog = newMenu("Templates", "", choices...)
}

func (m *model) offerHistory() {
	var choices []choice
	for _, text := range m.prompt.history {
		choices = append(choices, choice{gist(text), when(slices.Contains(m.info.Model.Prompts, text), "to try"), do(func() {
			m.goTo(inPrompt)
			m.prompt.editor.SetText(text)
		})})
	}
	m.dialog = newMenu("Prompts", when(len(choices) == 0, "The prompt of every take will be listed here."), choices...)
}
