package tui

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/files"
)

func (m *model) offerLoRAs() tea.Cmd {
	return later(func() ([]string, error) { return m.machine.LoRAs(), nil }, func(nearby []string) tea.Cmd {
		var choices []choice
		applied := m.desk.Recipe.LoRAs
		for _, lora := range applied {
			choices = append(choices, choice{filepath.Base(lora.Path), fmt.Sprint("strength ", lora.Strength), do(func() { m.askStrength(lora) })})
		}
		for _, path := range nearby {
			if !slices.ContainsFunc(applied, func(lora session.LoRA) bool { return lora.Path == path }) {
				choices = append(choices, choice{filepath.Base(path), "off", do(func() { m.askStrength(session.LoRA{Path: path, Strength: 1}) })})
			}
		}
		choices = append(choices, choice{"Another file…", "", do(func() {
			m.dialog = newQuestion("LoRA", "Type or drop its path, with :STRENGTH after it unless that is 1.", "", func(text string) (tea.Cmd, error) {
				return later(func() ([]string, error) { return files.Dropped(text), nil }, func(paths []string) tea.Cmd {
					return m.setLoRA(cmp.Or(strings.Join(paths, ""), text))
				}), nil
			})
		})})
		m.dialog = newMenu("LoRAs", "Those in a folder named loras near the model are listed. Several can apply at once.", choices...)
		return nil
	})
}

func (m *model) askStrength(lora session.LoRA) {
	m.dialog = newQuestion(filepath.Base(lora.Path), "Its strength: usually 1, and 0 to take it off.", fmt.Sprint(lora.Strength), func(text string) (tea.Cmd, error) {
		strength, err := strconv.ParseFloat(text, 64)
		if err != nil || !(strength >= -10 && strength <= 10) {
			return nil, errors.New("a strength is a number from -10 to 10")
		}
		lora.Strength = strength
		return m.applyLoRA(lora), nil
	})
}

// applyLoRA sets a LoRA's strength in the recipe. At zero it is taken off.
func (m *model) applyLoRA(lora session.LoRA) tea.Cmd {
	r := &m.desk.Recipe
	if r.LoRAs = slices.DeleteFunc(slices.Clone(r.LoRAs), func(old session.LoRA) bool { return old.Path == lora.Path }); lora.Strength != 0 {
		r.LoRAs = append(r.LoRAs, lora)
	}
	return m.sayLoRAs()
}

func (m *model) sayLoRAs() tea.Cmd { return m.say("LoRAs: %s", cmp.Or(lorasOf(m.desk.Recipe), "none")) }

func (m *model) setLoRA(text string) tea.Cmd {
	lora := session.LoRA{Path: text, Strength: 1}
	if colon := strings.LastIndex(text, ":"); colon >= 0 {
		if strength, err := strconv.ParseFloat(text[colon+1:], 64); err == nil && math.Abs(strength) <= math.MaxFloat32 {
			lora = session.LoRA{Path: text[:colon], Strength: strength}
		}
	}
	if lora.Path = files.Expand(lora.Path); strings.EqualFold(text, "clear") {
		m.desk.Recipe.LoRAs = nil
	} else if text != "" {
		return m.applyLoRA(lora)
	}
	return m.sayLoRAs()
}
