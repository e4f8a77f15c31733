package tui

import (
	"cmp"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// timelinePane lays out the next take in time: its windows with their prompts, and its pinned pictures.
type timelinePane struct {
	// frame is the cursor's, and list follows its window.
	frame int
	list  canvas.List
}

func (t *timelinePane) seek(d *desk, frame int) {
	t.frame = max(0, min(frame, d.reach()-1))
	t.list.Index = windowAt(d.windows(), t.frame)
}

// rows counts the windows, and the prompts that a shorter length has left without one.
func (t *timelinePane) rows(d *desk) int { return max(len(d.windows()), len(d.Recipe.WindowPrompts)) }

// follow puts the cursor in the window that the list is on.
func (t *timelinePane) follow(d *desk) {
	windows := d.windows()
	t.list.Move(0, t.rows(d))
	if t.frame = min(t.frame, d.reach()-1); t.list.Index < len(windows) && windowAt(windows, t.frame) != t.list.Index {
		t.frame = windows[t.list.Index].First
	}
}

func (t *timelinePane) draw(p pen, box image.Rectangle, d *desk, estimate line) {
	t.follow(d)
	windows := d.windows()
	inside := p.pane(box, "Timeline", p.soft.of(dotted(fmt.Sprintf("%.2f s", clipSeconds(d.frames())), when(d.extends(), "after "+sourceName(d.Recipe.Extend)),
		when(len(windows) > 1, fmt.Sprintf("%d windows of %d, overlap %d", len(windows), d.Recipe.Window, d.overlap())))))
	p.footnote(box, estimate...)
	const trackRows = 5
	list, stage := canvas.Bottom(inside, min(t.rows(d), max(3, inside.Dy()/4)))
	track, stage := canvas.Bottom(stage, trackRows)
	t.drawKeyframes(p, stage, d)
	t.drawTrack(p, track, d, windows)
	for i, row := range t.list.Rows(p.Canvas, list, t.rows(d), 1, p.presses("enter")) {
		if i == t.list.Index {
			p.mark(row)
		}
		span, text := p.bad.of("past the end"), p.text.of(gist(d.ownPrompt(i)))
		if i < len(windows) {
			span = p.soft.of(fmt.Sprintf("%.2f-%.2f s", clipSeconds(windows[i].First), clipSeconds(windows[i].First+windows[i].Frames)))
		}
		if span.Text = fmt.Sprintf("%-15s ", span.Text); text.Text == "" {
			text = p.faint.of(cmp.Or(gist(d.Recipe.Prompt), "the main prompt"))
		}
		p.Text(row, p.text.bold().of(fmt.Sprintf("%-2d ", i+1)), span, text)
	}
	p.scrollHints(list, &t.list, t.rows(d), 1)
}

// drawKeyframes shows as many of the pictures as have room, from around the cursor.
func (t *timelinePane) drawKeyframes(p pen, box image.Rectangle, d *desk) {
	all := d.keyframes()
	if len(all) == 0 {
		p.Placard(box, p.soft.of("Move to a frame and press p to pin a picture there."), p.faint.of("Past one window, enter gives each its own prompt."))
		return
	}
	shown := min(len(all), max(1, box.Dx()/22))
	next, _ := slices.BinarySearchFunc(all, t.frame, func(pin session.Pin, frame int) int { return pin.Frame - frame })
	first := max(0, min(next-shown/2, len(all)-shown))
	for i, tile := range tiles(p, box, shown, image.Pt(d.width(), d.height()), 1) {
		pin := all[first+i]
		caption, screen := canvas.Bottom(tile, 1)
		if picture := pinned(p, d, pin); picture != nil {
			p.Picture(screen, picture)
		}
		style := p.soft
		if pin.Frame == t.frame {
			style = p.badge
		}
		p.TextCentre(caption, style.of(fmt.Sprintf(" %.2f s ", clipSeconds(pin.Frame))), p.markup[prompt.Label].of(fmt.Sprintf(" <Picture %d>", first+i+1)))
		p.OnClick(tile, do(func() { t.seek(d, pin.Frame) }))
	}
}

// pinned returns a keyframe as the model gets it or, until the plan has it, as it is.
func pinned(p pen, d *desk, pin session.Pin) image.Image {
	for i, input := range d.plan.Inputs {
		if input.Frame == pin.Frame && input.Path == pin.Path {
			return p.shelf.input(slot(i), input).at(0)
		}
	}
	return p.shelf.file(pin.Path).at(0)
}

// drawTrack draws the pins, the windows and the cursor on one scale.
func (t *timelinePane) drawTrack(p pen, box image.Rectangle, d *desk, windows []session.Window) {
	frames, last := max(2, d.reach()), max(1, box.Dx()-1)
	from := func(row, frame int) image.Rectangle {
		_, rest := canvas.Left(canvas.Row(box, row), frame*last/(frames-1))
		return rest
	}
	p.OnDrag(box, func(at image.Point, _ bool) { t.seek(d, (at.X*(frames-1)+last/2)/last) })
	for i, w := range windows {
		style, rule := p.faint, "─"
		if i == t.list.Index {
			style, rule = p.accent, "━"
		}
		row := from(2, w.First)
		row.Max.X = min(from(2, w.First+w.Frames).Min.X+1, box.Max.X)
		label := fmt.Sprint("┃", i+1)
		if len(windows) == 1 || row.Dx() < len(label) {
			label = "┃"
		}
		p.Text(row, style.of(label+strings.Repeat(rule, max(0, row.Dx()-canvas.Width(style.of(label))))))
	}
	for _, pin := range d.keyframes() {
		style := p.cool
		if pin.Frame >= d.frames() {
			style = p.bad
		}
		p.Text(from(1, pin.Frame), style.of("◆"))
	}
	pin, found := d.keyframeAt(t.frame)
	where := p.soft.of(" " + dotted(fmt.Sprintf("frame %d", t.frame), fmt.Sprintf("%.2f s", clipSeconds(t.frame)),
		when(found, filepath.Base(pin.Path)), when(found, string(cmp.Or(pin.Fit.Mode, session.Crop)))) + " ")
	cursor := from(3, t.frame)
	if rest := p.Text(cursor, p.accent.of("▲")); rest.Dx() >= box.Dx()/2 {
		p.Text(rest, where)
	} else {
		p.TextRight(image.Rect(box.Min.X, cursor.Min.Y, cursor.Min.X, cursor.Max.Y), where)
	}
}
