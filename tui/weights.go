package tui

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/files"
)

// A Machine knows the weights and the disk where the engine runs. A session.Local is one.
type Machine interface {
	Models(folders ...string) []session.FoundModel
	LoRAs() []string
	DiskUse(context.Context) (session.DiskUse, error)
}

// A ModelChosen ends Run when the user picks another model, for the caller to open the studio again.
type ModelChosen struct {
	Model  session.FoundModel
	Prompt string
}

func (c *ModelChosen) Error() string { return "the studio is to open on " + c.Model.Name }

func (m *model) weightsActions() []action {
	return onlyIf(m.machine != nil, []action{
		act("f5", "", "Choose the model", func() tea.Cmd { return m.offerModels() }),
		act("f6", "", "Choose LoRAs", m.offerLoRAs),
	})
}

func (m *model) offerModels(folders ...string) tea.Cmd {
	return later(func() ([]session.FoundModel, error) { return m.machine.Models(folders...), nil }, func(models []session.FoundModel) tea.Cmd {
		var choices []choice
		for _, found := range models {
			choices = append(choices, choice{shortName(found), verdict(found), do(func() { m.describeModel(found) })})
		}
		choices = append(choices, choice{"Look in a folder…", "MiniMax's, ComfyUI's or an MLX package", do(func() {
			m.dialog = newQuestion("Look in a folder", "The folder that holds the model.", "", func(folder string) (tea.Cmd, error) {
				return m.offerModels(append([]string{files.Expand(folder)}, folders...)...), nil
			})
		})})
		about := "Now running " + m.info.Model.Name + "."
		if len(models) == 0 {
			about += " No other model was found: `h3studio pull` fetches the set that fits this machine."
		}
		m.dialog = newMenu("Models", about, choices...)
		return nil
	})
}

// shortName keeps the end of a long path, which is what tells models apart.
func shortName(found session.FoundModel) string {
	const longest = 44
	if name := []rune(found.Name); len(name) > longest {
		return "…" + string(name[len(name)-longest+1:])
	}
	return found.Name
}

func verdict(found session.FoundModel) string {
	switch {
	case found.Err != nil:
		return "incomplete"
	case found.InUse:
		return "in use"
	case found.Streams:
		return memory(found.WeightBytes) + ", streams"
	}
	return memory(found.WeightBytes) + when(found.Capacity > 0, ", fits")
}

// describeModel shows what was found of a model and what is missing, and offers it if it can run.
func (m *model) describeModel(found session.FoundModel) {
	facts := newPage(shortName(found))
	for _, part := range found.Parts {
		state := dotted(part.Format, memory(part.Bytes))
		if part.Err != nil {
			state = when(part.Optional, "optional: ") + part.Err.Error()
		}
		facts.facts(m.theme, part.Name, state)
	}
	if found.Err != nil {
		facts.facts(m.theme, "Cannot run", when(len(found.Parts) == 0, found.Err.Error())+when(len(found.Parts) > 0, "until the parts above are whole"))
		m.dialog = facts
		return
	}
	if found.Capacity > 0 {
		facts.facts(m.theme, "Memory", fmt.Sprintf("the DiT's blocks take %s, and the device has %s%s", memory(found.WeightBytes), memory(found.Capacity),
			when(found.Streams, ": those that do not fit are streamed at each pass")))
	}
	if m.dialog = facts; !found.InUse {
		m.dialog = &offer{facts, "use this model", func() tea.Cmd {
			m.chosen = &ModelChosen{Model: found, Prompt: m.prompt.editor.Text()}
			return tea.Quit
		}}
	}
}

// An offer is a page that enter accepts.
type offer struct {
	*page
	hint   string
	accept func() tea.Cmd
}

func (o *offer) key(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	if msg.Code == tea.KeyEnter {
		return o.accept(), true
	}
	return o.page.key(msg)
}

func (o *offer) hints() []hint { return append([]hint{{"enter", o.hint}}, o.page.hints()...) }
