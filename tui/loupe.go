package tui

import (
	"fmt"
	"image"
	"math"

	"golang.org/x/image/draw"

	"github.com/h3studio/h3studio/tui/internal/canvas"
)

const closestZoom = 8

// A loupe shows part of a frame from the real decoder, each pixel a whole number of dots.
type loupe struct {
	on bool
	// zoom is how many dots a pixel gains, so zero is 1:1.
	zoom int
	// pan moves the middle of the view from that of the frame, in pixels.
	pan   image.Point
	views map[string]loupeView
}

type loupeView struct {
	of     image.Image
	part   image.Rectangle
	dots   image.Point
	result image.Image
}

func (l *loupe) ratio() string { return fmt.Sprintf("%d:1", l.zoom+1) }

func (l *loupe) draw(p pen, box image.Rectangle, key string, picture image.Image) image.Rectangle {
	times, whole := l.zoom+1, picture.Bounds()
	cell := p.Pixels(image.Rect(0, 0, 1, 1))
	cells := func(pixels, perCell int) int { return int(math.Ceil(float64(pixels*times) / float64(perCell))) }
	box = canvas.Centre(box, cells(whole.Dx(), cell.X), cells(whole.Dy(), cell.Y))
	dots := p.Pixels(box)
	part := canvas.Centre(whole, dots.X/times, dots.Y/times)
	l.pan = image.Pt(max(-part.Min.X, min(l.pan.X, whole.Max.X-part.Max.X)), max(-part.Min.Y, min(l.pan.Y, whole.Max.Y-part.Max.Y)))
	part = part.Add(l.pan)

	view := l.views[key]
	if view.of != picture || view.part != part || view.dots != dots {
		result := image.NewRGBA(image.Rectangle{Max: dots})
		draw.NearestNeighbor.Scale(result, image.Rectangle{Max: part.Size().Mul(times)}, picture, part, draw.Src, nil)
		view = loupeView{picture, part, dots, result}
		l.views[key] = view
	}
	p.Stretch(box, view.result)
	var grabbed image.Point
	p.OnDrag(box, func(at image.Point, begins bool) {
		if at = image.Pt(at.X*cell.X, at.Y*cell.Y).Div(times); begins {
			grabbed = at.Add(l.pan)
		}
		l.pan = grabbed.Sub(at)
	})
	return box
}

func (pr projector) toggleLoupe() {
	*pr.loupe = loupe{on: !pr.loupe.on, zoom: pr.loupe.zoom, views: map[string]loupeView{}}
	if pr.paused = true; !pr.loupe.on {
		pr.play(pr.frame)
	}
}
