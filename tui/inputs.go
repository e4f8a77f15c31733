package tui

import (
	"fmt"
	"image"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/async"
	"github.com/h3studio/h3studio/tui/internal/canvas"
	"github.com/h3studio/h3studio/tui/internal/form"
	"github.com/h3studio/h3studio/tui/internal/format"
	"github.com/h3studio/h3studio/tui/internal/ui"
)

// inputsPane lists the frames and references of the next take.
type inputsPane struct {
	basePane
	list canvas.List
	// justAdded shows the inputs in the viewer, until the user starts a take or turns to one.
	justAdded bool
	// folder is where the browser last was.
	folder string
	// samples are the model's pictures to try.
	samples []string
}

func (in *inputsPane) Title() string { return "Inputs" }

func (in *inputsPane) selected() form.Slot {
	slots := in.app.form.Slots()
	return slots[min(in.list.Index, len(slots)-1)]
}

func (in *inputsPane) FocusMoved() {
	in.justAdded = in.justAdded && in.app.focusOn(in.app.prompt, in, in.app.settings)
}

func (in *inputsPane) Update(msg tea.Msg) tea.Cmd {
	if msg == (studioOpened{}) {
		return in.loadSamples()
	}
	return nil
}

func (in *inputsPane) loadSamples() tea.Cmd {
	source, hasSamples := in.app.session.(interface{ Samples() ([]string, error) })
	if !hasSamples {
		return nil
	}
	return async.Attempt(source.Samples, func(paths []string, err error) tea.Cmd {
		in.samples = paths
		if err != nil {
			in.app.showError(err)
		}
		return nil
	})
}

func (in *inputsPane) Status() status { return in.app.formStatus(slotHelp(in.app.form, in.selected())) }

func slotHelp(f *form.Form, s form.Slot) string {
	switch {
	case s == form.NewReference:
		return "A picture, video or sound to draw on."
	case s == form.Pins:
		return "Pictures, clips or sounds between the first and the last frame, placed on the timeline."
	case s == form.Extension:
		return "A video for the clip to continue. E on any finished take extends that."
	case s == form.Soundtrack:
		return "A recording that replaces the clip's sound. The model does not hear it."
	case s.IsOptional():
		return "This shapes every take until you remove it."
	case s.IsFrame():
		return "A picture for the clip to begin or end on. One rule fits both to its shape."
	case f.Recipe.References[s].Type == session.Image:
		return "A picture passes on its pose as well as its face."
	}
	return "H3 makes new sound even from a recording. Ctrl+t has lines that say what it is for."
}

func (in *inputsPane) slotRows(s form.Slot, thumbnails bool) int {
	if thumbnails && in.app.form.Path(s) != "" {
		return ui.ThumbnailRows
	}
	return 1
}

// rows is the height that shows all slots, with or without thumbnails.
func (in *inputsPane) rows(thumbnails bool) (rows int) {
	for _, s := range in.app.form.Slots() {
		rows += in.slotRows(s, thumbnails)
	}
	return rows
}

func (in *inputsPane) Draw(p ui.Painter, box image.Rectangle) {
	f := in.app.form
	inside := p.Pane(box, in.Title())
	slots := f.Slots()
	thumbnails := inside.Dy() >= in.rows(true)
	if !thumbnails && !p.Focused && len(f.Inputs()) > 0 {
		drawInputStrip(p, inside, f)
		p.Footnote(box, p.Faint.Of(format.Join(referenceCounts(f, inside.Dx()), otherInputs(f))))
		return
	}
	height := func(i int) int { return in.slotRows(slots[i], thumbnails) }
	for i, row := range in.list.UnevenRows(p.Canvas, inside, len(slots), height, p.Presses("enter")) {
		if i == in.list.Index && p.Focused {
			p.MarkRow(row)
		}
		drawSlot(p, row, f, slots[i])
	}
	p.ScrollHints(inside, &in.list)
	p.Footnote(box, p.Faint.Of(referenceCounts(f, inside.Dx())))
}

// drawInputStrip puts thumbnails side by side, where there is no room for a row each.
func drawInputStrip(p ui.Painter, box image.Rectangle, f *form.Form) {
	slots := f.Inputs()
	if len(slots) == 1 {
		box, _ = canvas.Top(box, ui.ThumbnailRows)
		drawSlot(p, box, f, slots[0])
		return
	}
	box, _ = canvas.Top(box, 1+ui.ThumbnailRows)
	width := max(5, min(13, (box.Dx()+1)/len(slots)))
	box.Max.X++
	for _, s := range slots[:min(len(slots), box.Dx()/width)] {
		var tile image.Rectangle
		tile, box = canvas.Left(box, width)
		tile.Max.X--
		caption, picture := canvas.Bottom(tile, 1)
		p.Picture(picture, inputPicture(p, f, s))
		name := slotLabels(p, f, s)
		if s.IsFrame() {
			name = p.Soft.Of(s.String())
		}
		p.TextCentre(caption, name)
	}
}

// otherInputs names the inputs that have no thumbnail.
func otherInputs(f *form.Form) string {
	var names []string
	for _, s := range f.OptionalSlots() {
		names = append(names, s.String()+" "+f.Summary(s))
	}
	return format.Join(append(names, f.Summary(form.Pins), f.Summary(form.Extension), f.Summary(form.Soundtrack))...)
}

func drawSlot(p ui.Painter, row image.Rectangle, f *form.Form, s form.Slot) {
	name := p.Soft.Of(fmt.Sprintf("%-13s", s))
	file := p.Plain.Of(filepath.Base(f.Path(s)))
	switch {
	case f.Summary(s) != "":
		p.Text(row, name, p.Plain.Of(f.Summary(s)))
	case s == form.NewReference:
		p.Text(row, name, p.Faint.Of("add one"))
	case f.Path(s) == "":
		p.Text(row, name, p.Faint.Of("none"))
	case row.Dy() == 1 && s.IsReference():
		p.Text(row, slotLabels(p, f, s), p.Plain.Of(" "), file)
	case row.Dy() == 1:
		p.Text(p.TextRight(row, p.Faint.Of(" "+string(f.Fit(s).Mode))), name, file)
	default:
		thumbnail, row := canvas.Left(row, 10)
		_, row = canvas.Left(row, 1)
		p.Picture(thumbnail, inputPicture(p, f, s))
		p.Text(row, slotLabels(p, f, s), p.Plain.Of(" "), file)
		p.Text(canvas.Row(row, 1), p.Soft.Of(describeInput(f, s)))
		p.Text(canvas.Row(row, 2), p.Faint.Of(inputCost(f, s)))
	}
}

func slotLabels(p ui.Painter, f *form.Form, s form.Slot) canvas.Span {
	return p.Markup[prompt.Label].Of(strings.Join(f.LabelsOf(s), " "))
}

// inputPicture returns an input as the model gets it or, while the recipe has no plan, as it is.
func inputPicture(p ui.Painter, f *form.Form, s form.Slot) image.Image {
	if input, planned := f.Planned(s); planned {
		return p.Images.Input(int(s), input).At(0)
	}
	if f.PlanErr != nil {
		return p.Images.File(f.Path(s)).At(0)
	}
	return nil
}

var kindNames = map[session.Kind]string{session.Image: "picture", session.Video: "video", session.Audio: "sound"}

// describeInput says what is done to an input on its way to the model.
func describeInput(f *form.Form, s form.Slot) string {
	if s.IsFrame() {
		fit := f.Fit(s)
		moved := format.If(fit.Shift != 0 && fit.Mode != session.Stretch, fmt.Sprintf("moved %+.0f%%", 100*fit.Shift))
		return format.Join(s.String(), string(fit.Mode), moved)
	}
	ref := f.Recipe.References[s]
	until := format.If(ref.Seconds > 0, fmt.Sprintf(" to %g s", ref.Start+ref.Seconds))
	return format.Join(
		kindNames[ref.Type],
		format.If(ref.Type == session.Video && len(f.LabelsOf(s)) == 1, "no sound"),
		format.If(ref.Audio != "", "sound from "+filepath.Base(ref.Audio)),
		format.If(ref.Start+ref.Seconds > 0, fmt.Sprintf("from %g s", ref.Start)+until))
}

// inputCost gives an input's tokens, and their share of the denoising time.
func inputCost(f *form.Form, s form.Slot) string {
	input, planned := f.Planned(s)
	if !planned {
		return ""
	}
	seconds := f.Plan.Estimate.Phases[session.Denoising] * float64(input.Rows) / float64(max(1, f.Plan.Rows))
	return format.Join(
		format.If(input.Width > 0, format.Size(input.Width, input.Height)),
		format.If(input.Kind != session.Image && input.Seconds > 0, fmt.Sprintf("%.1f s", input.Seconds)),
		format.Count(input.Rows, "token"),
		format.If(seconds >= 0.5, "+"+format.Estimate(seconds)))
}

// referenceCounts counts the references against what H3 takes.
func referenceCounts(f *form.Form, width int) string {
	if len(f.Recipe.References) == 0 {
		return ""
	}
	counts := map[string]int{}
	for _, label := range f.Labels() {
		counts[label.Kind]++
	}
	pattern := "%d/9 pictures · %d/3 videos · %d/3 sounds"
	if width < len(pattern) {
		pattern = "%d/9 pic · %d/3 vid · %d/3 snd"
	}
	return fmt.Sprintf(pattern, counts["Picture"], counts["Video"], counts["Audio"])
}

// drawLarge shows the inputs as the model gets them, in the viewer's place.
func (in *inputsPane) drawLarge(p ui.Painter, box image.Rectangle) {
	const captionRows = 3
	f := in.app.form
	title := "As the model gets them"
	if f.PlanErr != nil {
		title = in.Title()
	}
	inside := p.Pane(box, title)
	slots := f.Inputs()
	if len(f.Recipe.References) > 0 && inside.Dx()*inside.Dy() < 700*len(slots) { // there is no room for all
		slots = slots[:1]
		if f.Path(in.selected()) != "" {
			slots[0] = in.selected()
		}
	}
	for i, tile := range p.Tiles(inside, len(slots), f.Canvas(), captionRows) {
		s := slots[i]
		caption, picture := canvas.Bottom(tile, captionRows)
		p.Picture(picture, inputPicture(p, f, s))
		p.TextCentre(caption, slotLabels(p, f, s))
		p.TextCentre(canvas.Row(caption, 1), p.Soft.Of(describeInput(f, s)))
		p.TextCentre(canvas.Row(caption, 2), p.Faint.Of(inputCost(f, s)))
	}
}
