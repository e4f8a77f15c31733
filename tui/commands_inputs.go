package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session/fields"
	"github.com/h3studio/h3studio/tui/internal/dialog"
	"github.com/h3studio/h3studio/tui/internal/files"
	"github.com/h3studio/h3studio/tui/internal/form"
)

func (c *commands) inputCommands() []command {
	return []command{
		c.slotCommand("first", form.FirstFrame),
		c.slotCommand("last", form.LastFrame),
		c.slotCommand("first-frame", form.FirstFrame),
		c.slotCommand("last-frame", form.LastFrame),
		c.slotCommand("extend", form.Extension),
		c.slotCommand("soundtrack", form.Soundtrack),
		{"frame-at", "Pin a picture to a frame: INDEX:PATH", c.pin},
		{"ref-image", "Add a reference: PATH", c.addReference},
		{"lora", "Apply a LoRA: FILE[:STRENGTH] or clear", c.setLoRA},
		{"refs", "List the references with their labels, or clear them", c.listReferences},
		{"ref-remove", "Remove a reference: N", c.removeReference},
	}
}

func (c *commands) slotCommand(name string, s form.Slot) command {
	app := c.app
	return command{name, s.String() + ": PATH or clear", func(path string) (tea.Cmd, error) {
		if isClear(path) {
			app.inputs.remove(s)
		} else if path != "" {
			return app.inputs.useTyped(s, path), nil
		}
		return app.notify("%s: %s", s, cmp.Or(app.form.Path(s), app.form.Summary(s), "none")), nil
	}}
}

func (c *commands) pin(argument string) (tea.Cmd, error) {
	last := c.app.form.Frames() - 1
	index, path, _ := strings.Cut(argument, ":")
	frame, err := strconv.Atoi(index)
	if err != nil || frame < 0 || frame > last || path == "" {
		return nil, fmt.Errorf("give a frame from 0 to %d and a picture: !frame-at INDEX:PATH", last)
	}
	return c.app.timeline.pinPath(frame, files.Expand(path)), nil
}

func (c *commands) setLoRA(argument string) (tea.Cmd, error) {
	return c.app.weights.setLoRA(argument), nil
}

func (c *commands) addReference(path string) (tea.Cmd, error) {
	if path == "" {
		return nil, errors.New("name a file: !ref-image PATH")
	}
	return c.app.inputs.useTyped(form.NewReference, path), nil
}

func (c *commands) removeReference(argument string) (tea.Cmd, error) {
	count := len(c.app.form.Recipe.References)
	n, err := strconv.Atoi(argument)
	if err != nil || n < 1 || n > count {
		return nil, fmt.Errorf("give the number of one of the %d references: !ref-remove N", count)
	}
	c.app.inputs.remove(form.Slot(n - 1))
	return c.app.notify("Removed reference %d.", n), nil
}

func (c *commands) listReferences(argument string) (tea.Cmd, error) {
	app, f := c.app, c.app.form
	if isClear(argument) {
		app.composer.changeInputs(form.ClearReferences)
	} else if argument != "" {
		return nil, errors.New("!refs lists the references, and !refs clear removes them")
	}
	if len(f.Recipe.References) == 0 {
		return app.notify("There are no references."), nil
	}
	page := dialog.NewPage(app.theme, "References")
	for i, ref := range f.Recipe.References {
		s := form.Slot(i)
		page.Fact(s.String(), strings.Join(append(f.LabelsOf(s), ref.Path), " "))
	}
	return app.open(page), nil
}

// fieldCommands gives a command to each field of a recipe that has none yet. The prompt has its pane.
func (c *commands) fieldCommands(existing []command) []command {
	var list []command
	for _, field := range fields.All() {
		taken := slices.ContainsFunc(existing, func(other command) bool { return other.name == field.Key })
		if field.CanSet() && !taken && field.Key != "prompt" {
			list = append(list, command{field.Key, field.Help, func(value string) (tea.Cmd, error) {
				return c.setField(field, value)
			}})
		}
	}
	return list
}

// slotsOfFields has the fields that others cannot be without, and so are cleared with those.
var slotsOfFields = map[string]form.Slot{"edit": form.Edited, "lip-sync": form.LipSync, "control": form.ControlVideo}

// setField gives a field a value, or clears it. With no value it shows the field, or turns a switch over.
func (c *commands) setField(field fields.Field, value string) (tea.Cmd, error) {
	f := c.app.form
	if value == "" && field.Placeholder == "" {
		value = onOrOff(field.Get(f.Recipe) == "")
	}
	show := func() tea.Cmd { return c.app.notify("%s: %s", field.Label, cmp.Or(field.Get(f.Recipe), "not set")) }
	switch {
	case value == "":
		return show(), nil
	case isClear(value):
		field.Clear(&f.Recipe)
		if s, found := slotsOfFields[field.Key]; found {
			s.Clear(&f.Recipe)
		}
		return show(), nil
	case field.Path:
		value = files.Expand(value)
	}
	return c.app.composer.tryChange(func(f *form.Form) error { return field.Set(&f.Recipe, value) }, show)
}
