package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/h3studio/h3studio/internal/spelling"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/prompt"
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

// editOutside hands the prompt to the user's editor, in a file of its own.
func (m *model) editOutside() tea.Cmd {
	text := m.prompt.editor.Text()
	return later(func() (string, error) { return writeTemporary(text + "\n") }, func(path string) tea.Cmd {
		editor := editorName()
		return tea.ExecProcess(editorOn(path), func(failed error) tea.Msg {
			edited, err := readPrompt(path)
			if err != nil || failed != nil && edited == text+"\n" {
				_ = os.Remove(path) // it holds nothing new
				return failure{fmt.Errorf("%s failed (%w): set $EDITOR to your editor", editor, cmp.Or(failed, err))}
			}
			if failed != nil {
				return failure{fmt.Errorf("%s failed (%w), so the prompt is unchanged; its text is in %s", editor, failed, path)}
			}
			_ = os.Remove(path) // it has been read
			return sequel(do(func() {
				m.goTo(inPrompt)
				m.prompt.editor.SetText(strings.TrimSuffix(edited, "\n"))
			}))
		})
	})
}

func editorName() string { return cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi") }

func editorOn(path string) *exec.Cmd {
	return exec.Command("sh", "-c", editorName()+` "$1"`, "sh", path)
}

func readPrompt(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.ReplaceAll(string(spelling.UTF8(text)), "\r\n", "\n"), err
}

func writeTemporary(text string) (string, error) {
	file, err := os.CreateTemp("", "h3-prompt-*.txt")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}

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
