package tui

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/shots"
	"github.com/h3studio/h3studio/tui/internal/async"
	"github.com/h3studio/h3studio/tui/internal/dialog"
	"github.com/h3studio/h3studio/tui/internal/form"
	"github.com/h3studio/h3studio/tui/internal/format"
)

// maxReferenceSeconds is the most of a video or a sound that H3 takes.
const maxReferenceSeconds = 15

func (in *inputsPane) Actions() []action {
	app, f := in.app, in.app.form
	s := in.selected()
	var ref session.Reference
	if s.IsReference() {
		ref = f.Recipe.References[s]
	}
	frame := s.IsFrame() && f.Path(s) != ""
	movable := frame && f.Fit(s).Mode != session.Stretch
	removable := f.Path(s) != "" || f.Summary(s) != "" && s != form.Pins
	timed := ref.Type == session.Video || ref.Type == session.Audio
	sound := format.If(ref.Type == session.Audio, ref.Path) + format.If(s == form.Soundtrack, f.Recipe.Soundtrack)
	references := len(f.Recipe.References)
	return append(listActions(func(by int) { in.list.Move(by, len(f.Slots())) }),
		act("enter", "timeline", "", app.focusing(app.timeline)).only(s == form.Pins),
		act("enter", "pick", "Pick an input's file", with(in.pick, s)).needs(!s.IsOptional(), "another row"),
		act("F space", "crop/pad/stretch", "Fit: crop, pad or stretch", with(in.nextFit, s)).needs(frame, "a frame"),
		act("left h", "", "", with(in.moveCrop, -1)).only(movable),
		act("right l", "move", "Move the crop", with(in.moveCrop, 1)).only(movable).shownAs("←→"),
		act("d delete backspace", "remove", "Remove the input", with(in.remove, s)).needs(removable, "an input"),
		act("space", "new frames only", "Keep only the new frames", in.toggleNewOnly).
			needs(s == form.Extension && f.Extends(), "a clip to extend"),
		act("=", "", "Take the input's shape", with(in.canvasLike, f.Path(s))).
			needs(f.Path(s) != "" && ref.Type != session.Audio, "a picture or a video"),
		act("t", "trim", "Trim the reference", func() tea.Cmd { return in.askTrim(s, "") }).
			needs(timed, "a video or a sound"),
		act("a", "listen", "Listen to the input", with(app.players.listenToFile, sound)).needs(sound != "", "a sound"),
		act("m", "mute", "Mute the video, or unmute it", with(in.toggleSound, s)).
			needs(ref.Type == session.Video, "a reference video"),
		act("K shift+up", "", "Move the reference up", with(in.moveReference, -1)).needs(s > 0, "one above it"),
		act("J shift+down", "reorder", "Move the reference down", with(in.moveReference, 1)).
			needs(s.IsReference() && int(s) < references-1, "one below it"),
		act("w", "save character", "Save a character", in.saveCharacter).needs(references > 0, "references"),
		act("C", "characters", "Load a character", in.offerCharacters).
			needs(f.Model.References, "a model that takes references"),
	)
}

func (in *inputsPane) pick(s form.Slot) tea.Cmd {
	if s == form.NewReference && !in.app.form.Model.References {
		return async.Fail(errNoReferences)
	}
	return in.browse(s.String(), func(paths []string) tea.Cmd { return in.use(s, paths...) })
}

func (in *inputsPane) remove(s form.Slot) tea.Cmd {
	in.app.composer.changeInputs(s.Clear)
	return nil
}

func (in *inputsPane) nextFit(s form.Slot) tea.Cmd {
	in.app.form.FitAll(form.NextFit(in.app.form.Fit(s)))
	return nil
}

// moveCrop moves the crop by quarters of the way from the middle to the edge.
func (in *inputsPane) moveCrop(quarters float64) tea.Cmd {
	fit := in.app.form.Fit(in.selected())
	fit.Shift = max(-1, min(math.Round(4*fit.Shift+quarters)/4, 1))
	in.app.form.FitAll(fit)
	return nil
}

func (in *inputsPane) canvasLike(path string) tea.Cmd {
	app := in.app
	return in.probe(path, func(file inputFile) tea.Cmd {
		suiting := func() image.Point { return image.Pt(app.session.CanvasFor(file.Width, file.Height)) }
		return async.Get(suiting, func(size image.Point) tea.Cmd {
			app.form.Recipe.Width, app.form.Recipe.Height = size.X, size.Y
			return app.notify("The shape is now %dx%d, to suit %dx%d.", size.X, size.Y, file.Width, file.Height)
		})
	})
}

func (in *inputsPane) toggleNewOnly() tea.Cmd {
	extension := &in.app.form.Recipe.Extend
	extension.NewOnly = !extension.NewOnly
	return nil
}

func (in *inputsPane) toggleSound(s form.Slot) tea.Cmd {
	ref := in.app.form.Recipe.References[s]
	if in.app.form.Soundless[ref.Path] && ref.Audio == "" {
		return async.Failf("%s has no soundtrack.", filepath.Base(ref.Path))
	}
	ref.Silent = !ref.Silent
	ref.Audio = ""
	in.app.composer.changeInputs(func(r *session.Recipe) { r.References[s] = ref })
	return nil
}

func (in *inputsPane) moveReference(by int) tea.Cmd {
	i := int(in.selected())
	in.app.composer.changeInputs(func(r *session.Recipe) {
		r.References[i], r.References[i+by] = r.References[i+by], r.References[i]
	})
	in.list.Index += by
	return nil
}

func (in *inputsPane) askTrim(s form.Slot, why string) tea.Cmd {
	ref := in.app.form.Recipe.References[s]
	proposal := fmt.Sprintf("%g-%g", ref.Start, ref.Start+cmp.Or(ref.Seconds, maxReferenceSeconds))
	about := why + "Give the seconds to keep, or nothing to keep all."
	return in.app.ask("Trim "+filepath.Base(ref.Path), about, proposal, func(text string) (tea.Cmd, error) {
		start, end, err := parseRange(text)
		if err != nil {
			return nil, err
		}
		in.app.composer.changeInputs(func(r *session.Recipe) {
			r.References[s].Start = start
			r.References[s].Seconds = end - start
		})
		return nil, nil
	})
}

// parseRange reads START-END in seconds. No text gives two zeros.
func parseRange(text string) (start, end float64, err error) {
	if text == "" {
		return 0, 0, nil
	}
	from, to, _ := strings.Cut(text, "-")
	start, startErr := strconv.ParseFloat(strings.TrimSpace(from), 64)
	end, endErr := strconv.ParseFloat(strings.TrimSpace(to), 64)
	if startErr == nil && endErr == nil && start < end && end < math.MaxInt32 {
		return start, end, nil
	}
	return 0, 0, fmt.Errorf("%q is no stretch of time: give a start and an end, such as 2.5-10", text)
}

func (in *inputsPane) characters() shots.Characters {
	return shots.Characters(filepath.Join(in.app.info.ConfigDir, "characters"))
}

func (in *inputsPane) saveCharacter() tea.Cmd {
	const about = "It keeps copies of the references, with the prompt's subject definitions and retention lines. " +
		"Ctrl+s in the prompt writes those."
	recipe := in.app.form.NewOrder().Recipe
	characters := in.characters()
	return in.app.ask("Save a character", about, "", func(name string) (tea.Cmd, error) {
		return async.Run(func() error { return characters.Save(name, recipe) }, func() tea.Cmd {
			return in.app.notify("Saved the character %s. C in the inputs brings it back.", name)
		}), nil
	})
}

func (in *inputsPane) offerCharacters() tea.Cmd {
	return async.Get(in.characters().Names, func(names []string) tea.Cmd {
		if len(names) == 0 {
			return in.app.notify("No character is saved yet: add references, and press w.")
		}
		menu := dialog.NewMenu("Characters", "A character takes the place of the references.")
		for _, name := range names {
			menu.Add(name, "", with(in.loadCharacter, name))
		}
		return in.app.open(menu)
	})
}

func (in *inputsPane) loadCharacter(name string) tea.Cmd {
	app := in.app
	text := app.prompt.editor.Text()
	characters := in.characters()
	return async.Later(func() (loaded session.Recipe, err error) {
		loaded.References, loaded.Prompt, err = characters.Load(name, text)
		return loaded, err
	}, func(loaded session.Recipe) tea.Cmd {
		app.form.Recipe.References = loaded.References
		app.prompt.editor.SetText(loaded.Prompt)
		in.show(0)
		return nil
	})
}
