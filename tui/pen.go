package tui

import (
	"image"

	"charm.land/lipgloss/v2"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/tui/internal/canvas"
)

// A pen is what a pane draws with.
type pen struct {
	*canvas.Canvas
	theme
	shelf *shelf
	// focused says whether the pane being drawn has the focus.
	focused bool
	// press acts as if a key were pressed, which is all that most clicks do.
	press func(key string) tea.Cmd
}

func (p pen) presses(key string) func() tea.Cmd { return func() tea.Cmd { return p.press(key) } }

// pane draws a titled border, and returns the room inside.
func (p pen) pane(box image.Rectangle, title string, more ...canvas.Span) image.Rectangle {
	border, edge, name := lipgloss.RoundedBorder(), p.rule, p.soft.bold()
	if p.focused {
		border, edge, name = p.focusBorder, p.accent, p.accent.bold()
	}
	p.Border(box, border, edge.style())
	spans := []canvas.Span{name.of(" " + title + " ")}
	for _, span := range more {
		if span.Text != "" {
			spans = append(spans, span, p.text.of(" "))
		}
	}
	p.Text(canvas.Pad(box, 1, 0), spans...)
	return canvas.Pad(box, 2, 1)
}

// footnote writes on the lower border of a pane.
func (p pen) footnote(box image.Rectangle, spans ...canvas.Span) {
	if canvas.Width(spans...) > 0 {
		edge, _ := canvas.Bottom(canvas.Pad(box, 1, 0), 1)
		p.TextRight(edge, append(append([]canvas.Span{p.text.of(" ")}, spans...), p.text.of(" "))...)
	}
}

// mark shows that a row inside a pane is under the cursor.
func (p pen) mark(row image.Rectangle) {
	row.Min.X, row.Max.X = row.Min.X-1, row.Max.X+1
	bar := p.faint
	if p.focused {
		bar = p.accent
		p.Fill(row, p.chosen.style())
	}
	for y := range row.Dy() {
		p.Text(canvas.Row(row, y), bar.of("▎"))
	}
}

// scrollHints marks on a pane's right border that a list in it goes on.
func (p pen) scrollHints(inside image.Rectangle, list *canvas.List, count, height int) {
	edge := image.Rect(inside.Max.X+1, inside.Min.Y, inside.Max.X+2, inside.Max.Y)
	above, below := list.Hidden(inside, count, height)
	if above {
		p.Text(edge, p.soft.of("↑"))
	}
	if below {
		p.Text(canvas.Row(edge, edge.Dy()-1), p.soft.of("↓"))
	}
}

// bar draws a share of a row as done.
func (p pen) bar(row image.Rectangle, share float64) {
	width := row.Dx()
	for x := range width {
		glyph := p.rule.of("─")
		if float64(x)+0.5 < share*float64(width) {
			glyph = ink{Fg: p.glow[x*len(p.glow)/width]}.of("━")
		}
		row = p.Text(row, glyph)
	}
}
