package tui

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/fields"
	"github.com/h3studio/h3studio/tui/internal/async"
	"github.com/h3studio/h3studio/tui/internal/files"
	"github.com/h3studio/h3studio/tui/internal/form"
	"github.com/h3studio/h3studio/tui/internal/format"
	"github.com/h3studio/h3studio/tui/internal/prompteditor"
)

const (
	planDelay = 80 * time.Millisecond
	saveDelay = time.Second

	noPrompt = "Write a prompt first: what is seen, and what is heard."
)

// The composer keeps the form in step with the prompt, its plan and the saved desk, and starts takes from it.
type composer struct {
	app     *model
	form    *form.Form
	wording prompt.Wording
	// expansions give the prompt its original, while it is a language model's or an edit of one.
	expansions prompteditor.Expansions

	planning, saving async.Debounce
	// synced is the desk as it was when planning and saving were last asked for.
	synced session.Desk
	// saveMu is held while the desk is written, so that no autosave lands after the last save.
	saveMu sync.Mutex
}

func (c *composer) editor() *prompteditor.Editor { return &c.app.prompt.editor }

// restore reads the few small files that the first screen needs.
func (c *composer) restore(options Options) {
	app := c.app
	var presetsErr, wordingErr error
	c.form.Presets, presetsErr = app.session.Presets(app.ctx)
	c.wording, wordingErr = prompt.ReadWording(filepath.Join(app.info.ConfigDir, prompt.WordingFile))
	saved, found, deskErr := app.session.Desk(app.ctx)
	if err := errors.Join(presetsErr, wordingErr, deskErr); err != nil {
		app.showError(err)
	}
	c.form.RandomSeed = options.RandomSeed
	if found && options.Restore {
		c.form.Order = saved.Order
		c.form.NoMetadata = options.Order.NoMetadata
		c.form.RandomSeed = saved.Preferences["seed"] != "fixed"
	}
	if options.Prompt != "" {
		c.form.Recipe.Prompt, c.form.Recipe.OriginalPrompt = options.Prompt, ""
	}
	c.form.NextSeed()
	app.edit.setFile(saved.Preferences["shots"])
	for id := range strings.FieldsSeq(format.If(app.link().host == "", saved.Preferences["upscale"])) {
		app.takes.toUpscale[id] = true
	}
	app.preferences.noBell = saved.Preferences["bell"] == "off"
	c.setPrompt(saved.Recipe) // undo brings it back, if flags give another
	c.setRecipe(c.form.Recipe)
	app.history.current = c.form.Snapshot()
}

// setRecipe puts a recipe in the form, with its prompt exactly as it is.
func (c *composer) setRecipe(recipe session.Recipe) {
	c.setPrompt(recipe)
	c.form.Recipe = recipe.WithPaths(files.Expand)
	c.copyPrompt()
	c.editor().Check(c.form.Clip())
}

// setPrompt puts a recipe's prompt in the editor, if it has one.
func (c *composer) setPrompt(recipe session.Recipe) {
	c.expansions.Add(prompteditor.Expansion{Original: recipe.OriginalPrompt, Prompt: recipe.Prompt})
	c.editor().SetText(cmp.Or(recipe.Prompt, c.editor().Text()))
}

// copyPrompt gives the form the editor's text, with the original if it was expanded.
func (c *composer) copyPrompt() {
	text := c.editor().Text()
	c.form.Recipe.Prompt, c.form.Recipe.OriginalPrompt = text, c.expansions.Of(text).Original
}

// changeInputs changes the recipe's inputs, and the prompt's labels and anchor sentence with them.
func (c *composer) changeInputs(change func(*session.Recipe)) {
	before := c.form.Clip()
	renamed := c.form.ChangeInputs(change)
	text := prompt.Renumber(c.editor().Text(), renamed)
	if now := c.form.Clip(); now.First != before.First || now.Last != before.Last {
		text = prompt.Anchor(text, now, c.wording)
	}
	c.editor().Amend(text)
}

// desk is what is saved for the next start.
func (c *composer) desk() session.Desk {
	order := c.form.NewOrder()
	order.PauseAfter = c.form.PauseAfter
	order.Seeds = c.form.Seeds
	return session.Desk{Order: order, Preferences: map[string]string{
		"seed":    format.If(!c.form.RandomSeed, "fixed"),
		"bell":    format.If(c.app.preferences.noBell, "off"),
		"shots":   c.app.edit.path(),
		"upscale": c.app.takes.waitingUpscales(),
	}}
}

func (c *composer) syncPrompt() {
	c.editor().Sync(c.form.Clip())
	if c.form.Recipe.Prompt != c.editor().Text() {
		c.copyPrompt()
	}
}

// sync follows a change to the form with the anchor sentence, the warnings, the plan and the autosave.
func (c *composer) sync() tea.Cmd {
	c.syncPrompt()
	c.app.history.recordForm()
	now := c.desk()
	if reflect.DeepEqual(now, c.synced) {
		return nil
	}
	c.synced = now
	return tea.Batch(c.replan(), c.autosave(), c.app.broadcast(formChanged{}))
}

func (c *composer) autosave() tea.Cmd {
	return c.saving.Run(saveDelay, func(done async.Callback) tea.Cmd {
		desk := c.desk()
		return tea.Sequence(c.app.call(func() error { return c.save(c.app.ctx, desk) }), async.Send(done))
	})
}

func (c *composer) save(ctx context.Context, desk session.Desk) error {
	c.saveMu.Lock()
	defer c.saveMu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.app.session.SaveDesk(ctx, desk)
}

func (c *composer) replan() tea.Cmd {
	return c.planning.Run(planDelay, func(done async.Callback) tea.Cmd {
		recipe := c.recipeToPlan()
		plan := func() (session.Plan, error) { return c.app.session.Plan(c.app.ctx, recipe) }
		return async.Attempt(plan, func(plan session.Plan, err error) tea.Cmd {
			c.form.PlanErr = err
			if err == nil {
				c.form.SetPlan(recipe, plan)
			}
			return done()
		})
	})
}

// recipeToPlan is the form's recipe with a prompt, so that costs show before one is written.
func (c *composer) recipeToPlan() session.Recipe {
	recipe := c.form.NewOrder().Recipe
	if strings.TrimSpace(recipe.Prompt) == "" {
		recipe.Prompt = cmp.Or(c.app.prompt.suggestion(), "A scene")
	}
	return recipe
}

func (c *composer) draftActions() []action {
	return []action{
		act("ctrl+d", "draft", "Start a draft", with(c.draft, 1)),
		act("ctrl+n", "seed hunt", "Hunt among seeds", with(c.draft, c.form.HuntSeeds())),
	}
}

// actions are the keys that change the next take from any pane of a screen that composes.
func (c *composer) actions() []action {
	open := act("ctrl+o", "open", "Open a file", c.app.inputs.openAny)
	return append([]action{open}, c.app.prompt.sharedActions()...)
}

func (c *composer) start() tea.Cmd          { return c.submitForm(0, 1) }
func (c *composer) draft(seeds int) tea.Cmd { return c.submitForm(c.form.DraftSteps(), seeds) }

// submitForm submits the form's recipe for that many seeds, as drafts if pauseAfter is above zero.
func (c *composer) submitForm(pauseAfter, seeds int) tea.Cmd {
	app := c.app
	app.pacer.TypingEnded()
	if strings.TrimSpace(c.editor().Text()) == "" {
		if app.prompt.suggestion() == "" {
			return async.Failf(noPrompt)
		}
		c.editor().SetText(app.prompt.suggestion())
	}
	c.syncPrompt()
	order := c.form.NewOrder()
	order.PauseAfter = pauseAfter
	order.Seeds = seeds
	c.form.NextSeed()
	app.prompt.remember(order.Recipe.Prompt)
	submit := c.submitAndShow(order)
	if lacksKnownWords(order.Recipe.Prompt, c.form.Model.Words) {
		const unknown = "The demo knows none of these words, so the seed decides the clip. Try %s"
		return tea.Batch(submit, app.notify(unknown, someWords(c.form.Model, 7)))
	}
	return submit
}

// submitAndShow also has the viewer follow the new take.
func (c *composer) submitAndShow(order session.Order) tea.Cmd {
	app := c.app
	app.takes.Follow = true
	app.viewer.single = false
	app.inputs.justAdded = false
	app.clips.Zoom.On = false
	app.players.speaker.Off()
	app.clips.Play(app.clips.Frame)
	if app.focusOn(app.inputs, app.timeline, app.edit) {
		app.setFocus(app.viewer)
	}
	return c.submit(order)
}

func (c *composer) submit(order session.Order) tea.Cmd {
	app := c.app
	order.NoMetadata = c.form.NoMetadata
	submit := func() ([]session.Take, error) { return app.session.Submit(app.ctx, order) }
	return app.orderedCalls.Add(async.Later(submit, app.takes.submitted))
}

// reopen makes a recipe the one being composed, seed and all.
func (c *composer) reopen(recipe session.Recipe, from string) tea.Cmd {
	c.setRecipe(recipe)
	c.form.RandomSeed = false
	c.app.setFocus(c.app.prompt)
	return c.app.notify("Opened the recipe of %s, with its seed, %d.", from, recipe.Seed)
}

// extendTake makes the next take continue the first frames of another, or all of it if frames is zero.
func (c *composer) extendTake(take session.Take, frames int) tea.Cmd {
	kept := cmp.Or(frames, take.Recipe.Length())
	r := fields.ExtensionOf(take.Recipe, kept)
	r.Seed = c.form.Recipe.Seed
	r.Frames = c.form.Frames()
	r.Overlap = form.OverlapWithin(r.Overlap, kept)
	c.setRecipe(r)
	c.changeInputs(form.ClearKeyframes)
	return c.extend(session.Extension{Take: take.ID, Frames: frames})
}

func (c *composer) extend(source session.Extension) tea.Cmd {
	c.changeInputs(form.FirstFrame.Clear)
	// The model repeats the source's last frame, so one more would cost a whole chunk.
	if frames := c.form.Frames(); frames == session.RoundFrames(frames) {
		c.form.Recipe.Frames = frames - 1
	}
	c.form.Recipe.Extend = source
	c.app.setFocus(c.app.prompt)
	added := format.Time(c.form.Frames())
	return c.app.notify("Write what happens next. Enter adds %s to %s.", added, c.form.ExtensionSource())
}

// tryChange makes a change to the form, and then calls accepted. If the change stops a recipe from running
// that could run before, it is taken back and the plan's error is shown. The engine alone knows all the rules.
func (c *composer) tryChange(change func(*form.Form) error, accepted async.Callback) (tea.Cmd, error) {
	app := c.app
	before := c.form.Snapshot()
	recipeBefore := c.recipeToPlan()
	if err := change(c.form); err != nil {
		return nil, err
	}
	after := c.form.Snapshot()
	recipeAfter := c.recipeToPlan()
	newError := func() error {
		_, err := app.session.Plan(app.ctx, recipeAfter)
		if err == nil {
			return nil
		}
		if _, oldErr := app.session.Plan(app.ctx, recipeBefore); oldErr != nil {
			return nil
		}
		return err
	}
	return app.orderedCalls.Add(async.Get(newError, func(err error) tea.Cmd {
		if err == nil {
			return accepted()
		}
		app.history.revert(before, after)
		return async.Fail(err)
	})), nil
}

// setControl gives a control of the next take a typed value, and says what that came to.
func (c *composer) setControl(control form.Control, value string) (tea.Cmd, error) {
	set := func(f *form.Form) error { return control.Set(f, value) }
	if !control.ChangesTimeline {
		return c.tryChange(set, with(c.showControl, control))
	}
	if err := set(c.form); err != nil {
		return nil, err
	}
	return c.showControl(control), nil
}

func (c *composer) showControl(control form.Control) tea.Cmd {
	return c.app.notify("%s: %s", control.Label, control.Describe(c.form))
}
