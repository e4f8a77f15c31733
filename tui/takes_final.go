package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/fields"
	"github.com/h3studio/h3studio/tui/internal/async"
	"github.com/h3studio/h3studio/tui/internal/dialog"
	"github.com/h3studio/h3studio/tui/internal/format"
	"github.com/h3studio/h3studio/tui/internal/report"
)

// offerFinal lists the ways to make a better take of a quick or a small one, each with its time.
func (c *takeControls) offerFinal() tea.Cmd {
	app, take := c.app, c.take
	exact := take.Recipe
	exact.Speed = presets.Speed{Steps: max(exact.Steps, app.form.Model.Steps), ReferenceRope: exact.ReferenceRope}
	exact.Changes = nil
	order := session.Order{Recipe: exact, Preset: app.form.PresetOf(exact.Speed)}
	return async.Later(func() (*dialog.Menu, error) {
		title := "Finalize take " + take.ID
		menu := dialog.NewMenu(title, "At twice the size it keeps its motion and its sound, and gets finer detail.")
		if take.Likeness != session.SameTake {
			plan, err := app.session.Plan(app.ctx, exact)
			if err != nil {
				return nil, err
			}
			menu = dialog.NewMenu(title, outlook(take, plan))
			menu.Add(fmt.Sprintf("Run %d steps at full quality, with the same seed", plan.Steps),
				"about "+format.Estimate(plan.Estimate.Seconds), with(app.composer.submitAndShow, order))
		}
		menu.Choices = append(menu.Choices, c.doubling())
		return menu, nil
	}, func(menu *dialog.Menu) tea.Cmd { return app.open(menu) })
}

// outlook says what a take made with exact settings would have in common with a quick one.
func outlook(quick session.Take, exact session.Plan) string {
	likeness := session.Predicts(quick.Recipe, exact.Recipe)
	outlook := "often be another shot, since the steps or the size differ"
	if likeness != session.PromptCheck {
		outlook = "keep its subject and action, while framing and timing may move"
	}
	return fmt.Sprintf("Take %s is %s: at full quality it will %s.", quick.ID, report.Quality(likeness), outlook)
}

// doubling is the choice to upscale the take. It plans, so it runs off the drawing goroutine.
func (c *takeControls) doubling() dialog.Choice {
	app, r := c.app, c.take.Recipe
	width, height := 2*r.Width, 2*r.Height
	choice := dialog.Choice{Text: "Upscale it to " + format.Size(width, height), Run: c.upscale}
	if c.take.Status != session.Done {
		choice.Text = "Finish it, and upscale it to " + format.Size(width, height)
		choice.Run = c.finishAndUpscale
	}
	if w, h := session.NearestCanvas(width, height); w != width || h != height {
		choice.Unavailable = "too large for the model"
	} else if c.take.Status == session.Done {
		plan, err := app.session.Plan(app.ctx, upscaleOf(c.take).Recipe)
		choice.Detail = "about " + format.Estimate(plan.Estimate.Seconds)
		if err != nil {
			choice.Unavailable = err.Error()
		}
	}
	return choice
}

func upscaleOf(take session.Take) session.Order {
	given := func(flags ...string) bool { return slices.Contains(flags, "upscale") }
	none := func(string) (session.Recipe, bool) { return session.Recipe{}, false } // it keeps the prompt and the sound
	recipe := fields.EditOf(take.Recipe, session.Range{}, given, none)
	recipe.Edit.Source.Take = take.ID
	recipe.Edit.Upscale = 2
	return session.Order{Recipe: recipe}
}

func (c *takeControls) upscale() tea.Cmd { return c.app.composer.submitAndShow(upscaleOf(c.take)) }

// finishAndUpscale waits with the upscale, since an edit's source must be finished.
func (c *takeControls) finishAndUpscale() tea.Cmd {
	c.app.takes.toUpscale[c.take.ID] = true
	keepOpen := format.If(c.app.link().host != "", " Keep the studio open until then.")
	return tea.Batch(c.resume(0), c.app.notify("Take %s is upscaled once it is done.%s", c.take.ID, keepOpen))
}

// waitingUpscales are for the desk. A server's are left out, since its ids mean other takes elsewhere.
func (t *takesPane) waitingUpscales() string {
	return format.If(t.app.link().host == "", strings.Join(slices.Sorted(maps.Keys(t.toUpscale)), " "))
}

// resumeUpscales follows the takes that stopped while the studio was closed.
func (t *takesPane) resumeUpscales() tea.Cmd {
	app := t.app
	var cmds []tea.Cmd
	for id := range t.toUpscale {
		read := func() (session.Take, error) { return app.session.Take(app.ctx, id) }
		cmds = append(cmds, async.Attempt(read, func(take session.Take, err error) tea.Cmd {
			if err != nil {
				delete(t.toUpscale, id)
				return async.Failf("Take %s cannot be upscaled: %v", id, err)
			}
			return app.controlsOf(take).upscaleIfAsked()
		}))
	}
	return tea.Batch(cmds...)
}

// upscaleIfAsked follows a take that has stopped. The focus stays where it is, as no key has caused this.
func (c *takeControls) upscaleIfAsked() tea.Cmd {
	app := c.app
	asked := app.takes.toUpscale[c.take.ID]
	if c.take.Status == session.Paused || c.take.Status.Active() {
		return nil
	}
	delete(app.takes.toUpscale, c.take.ID)
	if !asked || c.take.Status != session.Done {
		return nil
	}
	selected, _ := app.takes.Selected()
	app.takes.Follow = app.takes.Follow || selected.ID == c.take.ID
	return app.composer.submit(upscaleOf(c.take))
}
