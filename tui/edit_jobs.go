package tui

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/fields"
	"github.com/h3studio/h3studio/shots"
	"github.com/h3studio/h3studio/tui/internal/async"
	"github.com/h3studio/h3studio/tui/internal/cut"
	"github.com/h3studio/h3studio/tui/internal/dialog"
	"github.com/h3studio/h3studio/tui/internal/form"
	"github.com/h3studio/h3studio/tui/internal/format"
	"github.com/h3studio/h3studio/tui/internal/prompteditor"
)

// editJobs offers the edits of the take on show, and queues them.
type editJobs struct {
	app  *model
	pane *editPane
}

func (e *editPane) jobs() editJobs { return editJobs{e.app, e} }

// An editJob is an edit that is being asked for.
type editJob struct {
	editJobs
	name  string
	order session.Order
	// file has the shot, unless the take stands alone.
	file *shots.List
	shot string
	mask *session.Picture
}

func (j editJobs) offer() tea.Cmd {
	c := &j.pane.cut
	c.EnterRange()
	j.app.clips.Paused = true // the menu is for the shot that is on show now
	if c.Take().ID == "" {
		return j.pane.list().retake()
	}
	r, within := c.TakeRange()
	where := format.Join(format.If(within, r.String()), format.If(!c.Box.Empty(), "the box"))
	menu := dialog.NewMenu("Remake "+cmp.Or(where, "all")+" of take "+c.Take().ID, "")
	menu.Choices = j.choices()
	return j.app.open(menu)
}

// choices lists the edits, the likeliest first. The palette has them too.
func (j editJobs) choices() []dialog.Choice {
	c := &j.pane.cut
	_, hasRange := c.Range()
	_, within := c.TakeRange()
	notDone := format.If(c.Take().Status != session.Done, "needs a finished take")
	ranged := cmp.Or(notDone, format.If(hasRange && !within, "needs a range within this shot"))
	choice := func(text, detail, unavailable string, kind cut.Job, ask func(*editJob) tea.Cmd) dialog.Choice {
		return dialog.Choice{Text: text, Detail: detail, Unavailable: unavailable, Run: func() tea.Cmd {
			j.app.setFocus(j.pane)
			return ask(j.start(kind))
		}}
	}
	retake := choice("Retake the range", "picture and sound", ranged, cut.Retake, (*editJob).plan)
	if ranged == "" && c.Order(cut.Retake).Recipe.Edit.Only != "" {
		retake.Detail = "keeps your sound"
	}
	if !hasRange {
		retake.Text, retake.Detail = "Retake it whole", "with a new seed"
	}
	if !hasRange && j.pane.onList() {
		retake.Unavailable, retake.Run = format.If(len(c.Shots) == 0, "needs a shot"), j.pane.list().retake
	}
	noBox := cmp.Or(ranged, format.If(c.Box.Empty(), "needs a box: b, or drag on the picture"))
	inpaint := choice("Inpaint the box", "keeps the rest", noBox, cut.Inpaint, (*editJob).plan)
	sound := choice("Make new sound", "keeps the picture", ranged, cut.Sound, (*editJob).plan)
	first := []dialog.Choice{retake, sound, inpaint}
	if !c.Box.Empty() {
		first = []dialog.Choice{inpaint, retake, sound}
	}
	return append(first,
		choice("Lip sync to a recording…", "it becomes the sound", ranged, cut.LipSync, (*editJob).askTrack),
		choice("Outpaint…", "the whole take, with a wider view", notDone, cut.Outpaint, (*editJob).askCanvas),
		choice("Bridge to the next…", "new frames in place of the cut", notDone, cut.Bridge, (*editJob).askTarget),
		choice("Upscale", "the whole take, at twice the size", notDone, cut.Upscale, (*editJob).plan))
}

func (j editJobs) start(kind cut.Job) *editJob {
	c := &j.pane.cut
	job := &editJob{editJobs: j, name: kind.Name(), order: c.Order(kind), shot: c.Shot().Name}
	job.order.NoMetadata = j.app.form.NoMetadata
	if j.pane.onList() {
		job.file = j.pane.file
	}
	if kind.TakesBox() && !c.Box.Empty() {
		job.mask = c.Mask()
	}
	return job
}

func (j *editJob) askTrack() tea.Cmd {
	return j.pane.list().inputs().pick("Lip sync to", func(file inputFile) tea.Cmd {
		if file.Kind != session.Audio && !file.HasSound {
			return async.Failf("%s has no sound: choose a recording, or a video that has one.", file.name())
		}
		j.order.Recipe.LipSync = file.path
		return j.plan()
	})()
}

func (j *editJob) askCanvas() tea.Cmd {
	use := func(size string) (tea.Cmd, error) {
		r, err := fields.Apply(j.order.Recipe, []fields.Arg{{Flag: string(cut.Outpaint), Values: []string{size}}})
		if err != nil {
			return nil, err
		}
		j.order.Recipe = r
		return j.plan(), nil
	}
	menu := dialog.NewMenu("Outpaint", "The take stays in the middle, and the margins are made.")
	add := func(text string, size image.Point) {
		menu.Add(text, format.Size(size.X, size.Y), withValue(use, format.Size(size.X, size.Y)))
	}
	add("Wider", j.pane.cut.Enlarged(true, false))
	add("Taller", j.pane.cut.Enlarged(false, true))
	add("On all sides", j.pane.cut.Enlarged(true, true))
	menu.Add("Another size…", "", func() tea.Cmd { return j.app.ask("Outpaint", "A size, such as 1152x480.", "", use) })
	return j.app.open(menu)
}

// askTarget bridges to the next shot or, from a single take, offers the newest others.
func (j *editJob) askTarget() tea.Cmd {
	const offered = 50
	c := &j.pane.cut
	if j.file != nil {
		if next := c.Index() + 1; next < len(c.Shots) && c.Shots[next].State == shots.Ready {
			return j.askBridgeLength(c.Shots[next].Chosen)
		}
		return async.Failf("A bridge needs a shot after %s that is ready.", j.shot)
	}
	list := func() ([]session.Take, error) {
		return j.app.session.Takes(j.app.ctx, session.Filter{Search: string(session.Done), NotTrashed: true, Limit: offered})
	}
	return async.Later(list, func(takes []session.Take) tea.Cmd {
		menu := dialog.NewMenu("Bridge to", "")
		for _, take := range takes {
			if take.Status == session.Done {
				menu.Add(take.ID+"  "+format.Excerpt(take.Recipe.Prompt), "", with(j.askBridgeLength, take.ID))
			}
		}
		return j.app.open(menu)
	})
}

func (j *editJob) askBridgeLength(target string) tea.Cmd {
	const about = "How long the new frames last: seconds, or frames as in 46f."
	return j.app.ask("Bridge to take "+target, about, "46f", func(text string) (tea.Cmd, error) {
		f := form.Of(session.Recipe{Extend: session.Extension{NewOnly: true}}) // so that it is not rounded as a clip is
		if err := form.Length.Set(f, text); err != nil {
			return nil, err
		}
		j.order.Recipe.Edit.BridgeTo.Take, j.order.Recipe.Frames = target, f.Frames()
		return j.plan(), nil
	})
}

// withMask hands use the order, whose mask is a file until use returns.
func (j *editJob) withMask(use func(session.Order) error) error {
	order := j.order
	if j.mask == nil {
		return use(order)
	}
	dir, err := os.MkdirTemp("", "h3studio-")
	if err != nil {
		return err
	}
	order.Recipe.Edit.Mask = filepath.Join(dir, "box.png")
	if err = media.WritePNG(order.Recipe.Edit.Mask, j.mask); err == nil {
		err = use(order)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// plan checks the edit before the user writes anything for it.
func (j *editJob) plan() tea.Cmd {
	var plan session.Plan
	check := func(order session.Order) (err error) {
		plan, err = j.app.session.Plan(j.app.ctx, order.Recipe)
		if err == nil && j.file != nil && order.Recipe.Edit.BridgeTo.Take != "" {
			err = j.file.CheckBridge(j.app.ctx, j.shot, order.Recipe.Edit.Source.Take)
		}
		return err
	}
	return async.Run(func() error { return j.withMask(check) }, func() tea.Cmd { return j.askPrompt(plan) })
}

// askPrompt is the last question. The text comes back if the edit cannot be queued.
func (j *editJob) askPrompt(plan session.Plan) tea.Cmd {
	remade := cut.Range{First: plan.Remake.First, End: plan.Remake.End}
	title := fmt.Sprintf("%s %s · about %s", j.name, remade, format.Estimate(plan.Estimate.Seconds))
	editor := prompteditor.NewDialog(title, j.order.Recipe.Prompt, form.Of(plan.Recipe).Clip(), func(text string) tea.Cmd {
		j.order.Recipe.Prompt = text
		var take session.Take
		submit := func(order session.Order) (err error) {
			take, err = j.submit(order)
			return err
		}
		return j.app.orderedCalls.Add(async.Get(func() error { return j.withMask(submit) }, func(err error) tea.Cmd {
			if err != nil {
				j.askPrompt(plan)
				return async.Fail(err)
			}
			j.pane.cut.Box = image.Rectangle{}
			return j.pane.viewNew(take.ID)
		}))
	})
	editor.Accept = "start"
	return j.app.open(editor)
}

func (j *editJob) submit(order session.Order) (session.Take, error) {
	if j.file != nil {
		return j.file.Edit(j.app.ctx, j.shot, order)
	}
	takes, err := j.app.session.Submit(j.app.ctx, order)
	if err != nil {
		return session.Take{}, err
	}
	return takes[0], nil
}

// viewNew turns to a take that has just been queued.
func (e *editPane) viewNew(id string) tea.Cmd {
	e.newTake = id
	return e.load()
}
