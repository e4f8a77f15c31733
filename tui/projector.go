package tui

import (
	"fmt"
	"image"

	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// A projector shows takes at the playhead, whole or through the loupe.
type projector struct {
	*playhead
	loupe *loupe
	// scale shrinks moving pictures while the link is slow.
	scale float64
}

func (m *model) projector() projector {
	return projector{&m.playhead, &m.viewer.loupe, m.pacer.Scale()}
}

func shapeOf(take session.Take) image.Point { return image.Pt(take.Recipe.Width, take.Recipe.Height) }

// picture returns a take's frame at the playhead for a box, or nil and the reason why not.
func (pr projector) picture(p pen, box image.Rectangle, take session.Take) (image.Image, string) {
	it := p.shelf.reel(take, p.Pixels(p.Fit(box, shapeOf(take))))
	pr.first, pr.frames, pr.seams = 0, take.Recipe.Length(), nil
	if !it.Final && len(it.Pictures) > 0 { // a preview has only the window that is being made
		pr.first, pr.frames = it.First, len(it.Pictures)
	} else {
		for _, w := range take.Recipe.Windows() {
			pr.seams = append(pr.seams, w.First)
		}
	}
	pr.frame = max(0, min(pr.frame, pr.frames-1))
	if pr.loupe.on && take.Step > 0 {
		it, _ = p.shelf.decoded(take, pr.first+pr.frame)
	}
	switch picture := it.at(pr.frame); {
	case picture != nil:
		return picture, ""
	case it.err != nil:
		return nil, it.err.Error()
	case p.shelf.hidden:
		return nil, "Pictures are off: !show turns them on."
	case take.Status == session.Queued:
		return nil, "Waiting for its turn."
	case take.Step <= 1 && take.Status == session.Running:
		return nil, "A preview comes with the first step."
	case take.Step == 0:
		return nil, "It stopped before its first step."
	case it.version == "":
		return nil, "…"
	}
	return nil, "There is no preview."
}

// show draws a take in a box, and returns the cells that its picture takes or will take.
func (pr projector) show(p pen, box image.Rectangle, take session.Take) image.Rectangle {
	picture, excuse := pr.picture(p, box, take)
	if picture == nil {
		p.Placard(box, p.faint.of(excuse))
		return p.Fit(box, shapeOf(take))
	}
	return pr.project(p, box, take.ID, picture)
}

func (pr projector) project(p pen, box image.Rectangle, key string, picture image.Image) image.Rectangle {
	if pr.loupe.on {
		return pr.loupe.draw(p, box, key, picture)
	}
	box = p.Fit(box, picture.Bounds().Size())
	if pr.moving() {
		p.Picture(canvas.Centre(box, int(pr.scale*float64(box.Dx())), box.Dy()), picture)
	} else {
		p.Picture(box, picture)
	}
	return box
}

// timeline draws the playhead on a row that can be dragged.
func (pr projector) timeline(p pen, row image.Rectangle) {
	if pr.frames < 2 || row.Empty() {
		return
	}
	sign := "▶ "
	if pr.paused {
		sign = "‖ "
	}
	button, _ := canvas.Left(row, 2)
	p.OnClick(button, p.presses("space"))
	row = p.Text(row, p.soft.of(sign))
	row = p.TextRight(row, p.soft.of(fmt.Sprintf(" %5.2f", clipSeconds(pr.first+pr.frame))), p.faint.of(fmt.Sprintf("/%.2f s", clipSeconds(pr.first+pr.frames))))
	last := max(1, row.Dx()-1)
	p.OnDrag(row, func(at image.Point, _ bool) { pr.seek((at.X*(pr.frames-1) + last/2) / last) })
	knob := pr.frame * last / (pr.frames - 1)
	seams := map[int]bool{}
	for _, frame := range pr.seams {
		seams[frame*last/(pr.frames-1)] = 3*len(pr.seams) < last // more would fill the row
	}
	for x := range row.Dx() {
		rule := "─"
		if x > 0 && seams[x] {
			rule = "┼"
		}
		switch {
		case x < knob:
			row = p.Text(row, p.soft.of(rule))
		case x == knob:
			row = p.Text(row, p.accent.of("●"))
		default:
			row = p.Text(row, p.rule.of(rule))
		}
	}
}

// filmstrip draws frames from the first to the last. A click on one goes to it.
func (pr projector) filmstrip(p pen, box image.Rectangle, reel *item, shape image.Point) {
	shown := min(len(reel.Pictures), 12, box.Dx()/(p.ColumnsFor(box.Dy(), shape)+1)+1)
	if shown < 2 || box.Empty() {
		return
	}
	width := (box.Dx()+1)/shown - 1
	for i := range shown {
		frame, left := i*(len(reel.Pictures)-1)/(shown-1), box.Min.X+i*(box.Dx()-width)/(shown-1)
		cell := image.Rect(left, box.Min.Y, left+width, box.Max.Y)
		p.Picture(cell, reel.at(frame))
		p.OnClick(cell, do(func() { pr.seek(frame) }))
	}
}
