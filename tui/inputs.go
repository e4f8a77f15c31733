package tui

import (
	"fmt"
	"image"
	"path/filepath"
	"strings"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// inputsPane lists the frames and references of the next take.
type inputsPane struct {
	list canvas.List
	// fresh inputs show in the viewer until the user starts a take or turns to one.
	fresh bool
	// folder is where the browser last was.
	folder string
	// samples are the model's pictures to try.
	samples []string
}

func (in *inputsPane) chosen(d *desk) slot {
	slots := d.slots()
	return slots[min(in.list.Index, len(slots)-1)]
}

func (in *inputsPane) draw(p pen, box image.Rectangle, d *desk) {
	inside, slots, height := p.pane(box, "Inputs"), d.slots(), 1
	if len(d.inputs()) > 0 && inside.Dy() >= 3*thumbnailRows {
		height = thumbnailRows
	}
	for i, row := range in.list.Rows(p.Canvas, inside, len(slots), height, p.presses("enter")) {
		s := slots[i]
		if i == in.list.Index && p.focused {
			p.mark(row)
		}
		name, file := p.soft.of(fmt.Sprintf("%-13s", s)), p.text.of(filepath.Base(d.path(s)))
		switch {
		case d.summary(s) != "":
			p.Text(row, name, p.text.of(d.summary(s)))
		case d.path(s) == "":
			p.Text(row, name, p.faint.of(when(s == newReference, "add one")+when(s != newReference, "none")))
		case height == 1 && s >= 0:
			p.Text(row, p.label(d, s), p.text.of(" "), file)
		case height == 1:
			p.Text(p.TextRight(row, p.faint.of(" "+string(d.fit(s).Mode))), name, file)
		default:
			thumbnail, row := canvas.Left(row, 10)
			_, row = canvas.Left(row, 1)
			if picture := fitted(p, d, s); picture != nil {
				p.Picture(thumbnail, picture)
			}
			p.Text(row, p.label(d, s), p.text.of(" "), file)
			p.Text(canvas.Row(row, 1), p.soft.of(treatment(d, s)))
			p.Text(canvas.Row(row, 2), p.faint.of(cost(d, s)))
		}
	}
	p.scrollHints(inside, &in.list, len(slots), height)
	p.footnote(box, p.faint.of(limits(d, inside.Dx())))
}

func (p pen) label(d *desk, s slot) canvas.Span {
	return p.markup[prompt.Label].of(strings.Join(d.labelsOf(s), " "))
}

// fitted returns an input as the model gets it or, while the recipe has no plan, as it is.
func fitted(p pen, d *desk, s slot) image.Image {
	if input, planned := d.planned(s); planned {
		return p.shelf.input(s, input).at(0)
	}
	if d.problem != nil {
		return p.shelf.file(d.path(s)).at(0)
	}
	return nil
}

func inputHelp(d *desk, s slot) string {
	switch {
	case s == newReference:
		return "A picture, video or sound to draw on. References exclude first and last frames."
	case s == pins:
		return "Pictures for any frames between the first and the last, placed on the timeline."
	case s == source:
		return "A video for the clip to continue. E on any finished take extends that."
	case s == soundtrack:
		return "A recording that replaces the clip's sound. The model does not hear it."
	case s < 0:
		return "A picture for the clip to begin or end on. One rule fits both to the canvas."
	case d.Recipe.References[s].Type == session.Image:
		return "A picture passes on its pose as well as its face."
	}
	return "H3 makes new sound even from a recording. Ctrl+t has lines that say what it is for."
}

// treatment says what is done to an input on its way to the model.
func treatment(d *desk, s slot) string {
	if s < 0 {
		fit := d.fit(s)
		return dotted(s.String(), string(fit.Mode), when(fit.Shift != 0 && fit.Mode != session.Stretch, fmt.Sprintf("moved %+.0f%%", 100*fit.Shift)))
	}
	ref := d.Recipe.References[s]
	return dotted(map[session.Kind]string{session.Image: "picture", session.Video: "video", session.Audio: "sound"}[ref.Type],
		when(ref.Type == session.Video && len(d.labelsOf(s)) == 1, "no sound"),
		when(ref.Audio != "", "sound from "+filepath.Base(ref.Audio)),
		when(ref.Start+ref.Seconds > 0, fmt.Sprintf("from %g s", ref.Start)+when(ref.Seconds > 0, fmt.Sprintf(" to %g s", ref.Start+ref.Seconds))))
}

// cost gives an input's tokens, and their share of the denoising time.
func cost(d *desk, s slot) string {
	input, planned := d.planned(s)
	if !planned {
		return ""
	}
	seconds := d.plan.Estimate.Phases[session.Denoising] * float64(input.Rows) / float64(max(1, d.plan.Rows))
	return dotted(when(input.Width > 0, fmt.Sprintf("%dx%d", input.Width, input.Height)),
		when(input.Kind != session.Image && input.Seconds > 0, fmt.Sprintf("%.1f s", input.Seconds)), count(input.Rows, "token"), when(seconds >= 0.5, "+"+roughly(seconds)))
}

// limits counts the references against what H3 takes.
func limits(d *desk, width int) string {
	if len(d.Recipe.References) == 0 {
		return ""
	}
	counts := map[string]int{}
	for _, l := range d.labels() {
		counts[l.kind]++
	}
	format := "%d/9 pictures · %d/3 videos · %d/3 sounds"
	if width < len(format) {
		format = "%d/9 pic · %d/3 vid · %d/3 snd"
	}
	return fmt.Sprintf(format, counts["Picture"], counts["Video"], counts["Audio"])
}

// drawFitted shows the inputs large, in the viewer's place.
func (in *inputsPane) drawFitted(p pen, box image.Rectangle, d *desk) {
	const captionRows = 3
	title, shape := "As the model gets them", image.Pt(d.width(), d.height())
	if d.problem != nil {
		title = "Inputs"
	}
	inside, slots := p.pane(box, title), d.inputs()
	if chosen := in.chosen(d); !d.anchored() && inside.Dx()*inside.Dy() < 700*len(slots) {
		slots = []slot{max(0, chosen)} // there is no room for all
	}
	for i, tile := range tiles(p, inside, len(slots), shape, captionRows) {
		s := slots[i]
		caption, screen := canvas.Bottom(tile, captionRows)
		if picture := fitted(p, d, s); picture != nil {
			p.Picture(screen, picture)
		}
		p.TextCentre(caption, p.label(d, s))
		p.TextCentre(canvas.Row(caption, 1), p.soft.of(treatment(d, s)))
		p.TextCentre(canvas.Row(caption, 2), p.faint.of(cost(d, s)))
	}
}
