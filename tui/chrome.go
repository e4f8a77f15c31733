package tui

import (
	"image"

	"github.com/charmbracelet/x/ansi"

	"github.com/h3studio/h3studio/tui/internal/canvas"
)

const demoNote = "This is a demo model. For the real one, run `h3studio pull`, or press f5."

func (m *model) drawHeader(p pen, row image.Rectangle) {
	roomy, wide := row.Dx() >= 76, row.Dx() >= 100
	row = p.Text(row, p.badge.of(" h3studio "), p.text.of(" "))
	for i, name := range []string{"Studio", "Takes", "Compare", "Timeline", "Shots"} {
		key, style := [...]string{"f2", "f3", "f4", "f7", "f8"}[i], p.soft
		if screen(i) == m.screen {
			style = p.accent.bold()
		}
		tab := row
		row = p.Text(row, p.faint.of(when(roomy, " "+key)+" "), style.of(name+when(wide, " ")))
		tab.Max.X = row.Min.X
		p.OnClick(tab, p.presses(key))
	}
	name := p.soft.of(m.info.Model.Name)
	if m.info.Model.Demo {
		name = p.warning.of("demo model")
	}
	row = canvas.Pad(row, 1, 0)
	device, room := m.info.Device, row.Dx()-canvas.Width(name)-len(" - ")
	if over := ansi.StringWidth(device) - room; over > 0 { // its end has the precision, and the state of a link
		device = when(room >= 12, ansi.TruncateLeft(device, over+1, "…"))
	}
	p.TextRight(row, name, p.faint.of(when(device != "", " · "+device)))
}

func (m *model) drawFooter(p pen, box image.Rectangle) {
	status := m.status(p.theme)
	urgent := m.notice.text != "" || m.desk.problem != nil && m.dialog == nil && (m.focus == inInputs || m.focus == inSettings || m.focus == inTimeline)
	urgent = urgent || m.focus == inShots && m.dialog == nil && m.shots.problem != nil && len(m.shots.shots) > 0
	if canvas.Width(status) > box.Dx() && urgent {
		p.Paragraph(box, status)
		return
	}
	p.Text(box, status)
	hints := m.hints()
	if m.dialog != nil {
		hints = m.dialog.hints()
	}
	drawHints(p, canvas.Row(box, 1), hints)
}

// status is what most deserves the line above the hints.
func (m *model) status(t theme) canvas.Span {
	switch {
	case m.notice.bad:
		return t.bad.of(m.notice.text)
	case m.notice.text != "":
		return t.good.of(m.notice.text)
	case m.dialog != nil:
		return t.text.of("")
	case m.focus == inShots:
		return m.shots.advice(t)
	case m.desk.problem != nil && (m.focus < inViewer || m.focus == inTimeline):
		return t.bad.of(m.desk.brief(m.desk.problem.Error()))
	case len(m.desk.cautions()) > 0 && (m.focus == inInputs || m.focus == inSettings || m.focus == inTimeline):
		return t.warning.of(m.desk.brief(m.desk.cautions()[0]))
	case m.focus == inComparison && !m.comparison.settingUp() && m.comparison.blind == nil && m.size.X < 110:
		entry, name := m.comparison.entry(m.comparison.list.Index) // the table has little room for these
		return t.soft.of(name + ": " + m.comparison.differing(entry))
	case m.focus == inTimeline:
		return t.soft.of("r starts the take. ↑↓ go by window, [ ] by half a second, g to a time.")
	case m.focus == inInputs:
		return t.soft.of(inputHelp(&m.desk, m.inputs.chosen(&m.desk)))
	case m.focus == inSettings:
		return t.soft.of(m.settings.control().help)
	}
	return t.faint.of(when(m.info.Model.Demo, demoNote))
}

// A hint names a key in the footer.
type hint struct{ key, does string }

// drawHints draws the hints that fit, keeping room for the last.
func drawHints(p pen, row image.Rectangle, hints []hint) {
	spans := func(h hint) []canvas.Span { return []canvas.Span{p.soft.bold().of(h.key), p.faint.of(" " + h.does)} }
	for i, h := range hints {
		if last := len(hints) - 1; i < last && canvas.Width(append(spans(h), spans(hints[last])...)...)+2 > row.Dx() {
			continue
		}
		var box image.Rectangle
		box, row = canvas.Left(row, canvas.Width(spans(h)...)+2)
		p.Text(box, spans(h)...)
		p.OnClick(box, p.presses(h.key))
	}
}
