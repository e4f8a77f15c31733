package tui

import (
	"image"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"github.com/h3studio/h3studio/tui/internal/canvas"
	"github.com/h3studio/h3studio/tui/internal/editor"
)

// A dialog lies over the screen and has all the keys.
type dialog interface {
	draw(p pen, room image.Rectangle)
	// key reports whether the dialog has served.
	key(tea.KeyPressMsg) (cmd tea.Cmd, done bool)
	paste(text string) tea.Cmd
	hints() []hint
}

func (m *model) dialogKey(msg tea.KeyPressMsg) tea.Cmd {
	switch msg.String() {
	case "esc", "ctrl+c":
		m.dialog = nil
		return nil
	case "ctrl+q":
		return tea.Quit
	}
	open := m.dialog
	cmd, done := open.key(msg)
	if done && m.dialog == open { // its choice may have opened another
		m.dialog = nil
	}
	return cmd
}

// window clears a framed box for that much content, and returns the room inside.
func (p pen) window(room image.Rectangle, title string, columns, rows int) image.Rectangle {
	box := canvas.Centre(canvas.Pad(room, 1, 0), columns+4, rows+2)
	p.Fill(canvas.Centre(room, box.Dx()+2, box.Dy()), canvas.Style{})
	return p.pane(box, title)
}

// A field is one line to type in.
type field struct{ editor.Editor }

func (f *field) paste(text string) tea.Cmd {
	f.Insert(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), " "))
	return nil
}

// draw draws the field at the top of a box, and returns the rows below it.
func (f *field) draw(p pen, box image.Rectangle) image.Rectangle {
	box, rest := canvas.Top(box, min(3, f.Height(box.Dx()-2)))
	p.Cursor(f.Draw(p.Canvas, p.Text(box, p.accent.of("› "))))
	return rest
}

// lead draws a dialog's explanation, if it has one, and returns the rows below it.
func (p pen) lead(box image.Rectangle, span canvas.Span) image.Rectangle {
	if span.Text != "" {
		_, box = canvas.Top(p.Paragraph(box, span), 1)
	}
	return box
}

func leadRows(text string, width int) int {
	if text == "" {
		return 0
	}
	return len(canvas.Wrap(text, width)) + 1
}

// A question asks for one line, and stays until that is accepted.
type question struct {
	field
	title, about string
	answer       func(string) (tea.Cmd, error)
	problem      string
}

func newQuestion(title, about, proposal string, answer func(string) (tea.Cmd, error)) *question {
	q := &question{title: title, about: about, answer: answer}
	q.SetText(proposal)
	q.Select(canvas.Range{End: len(proposal)})
	return q
}

func (q *question) key(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	if q.problem = ""; msg.Code != tea.KeyEnter {
		q.Key(msg)
		return nil, false
	}
	cmd, err := q.answer(strings.TrimSpace(q.Text()))
	if err != nil {
		q.problem = err.Error()
		q.Select(canvas.Range{End: len(q.Text())})
	}
	return cmd, err == nil
}

func (q *question) draw(p pen, room image.Rectangle) {
	width := min(60, room.Dx()-6)
	box := p.window(room, q.title, width, leadRows(q.about, width)+min(3, q.Height(width-2))+leadRows(q.problem, width))
	_, box = canvas.Top(q.field.draw(p, p.lead(box, p.soft.of(q.about))), 1)
	p.Paragraph(box, p.bad.of(q.problem))
}

func (q *question) hints() []hint { return []hint{{"enter", "accept"}, {"esc", "close"}} }

// A menu offers choices, which typing narrows down.
type menu struct {
	field
	title, about string
	choices      []choice
	list         canvas.List
	// special may answer what is typed with choices of its own.
	special func(typed string) []choice
}

type choice struct {
	text, aside string
	run         func() tea.Cmd
}

func newMenu(title, about string, choices ...choice) *menu {
	return &menu{title: title, about: about, choices: choices}
}

func (m *menu) matching() []choice {
	typed := strings.TrimSpace(m.Text())
	if typed == "" {
		return m.choices
	}
	if m.special != nil {
		if choices := m.special(typed); choices != nil {
			return choices
		}
	}
	var texts []string
	var holding, near []choice
	for _, c := range m.choices {
		texts = append(texts, c.text)
	}
	for _, match := range fuzzy.Find(typed, texts) {
		if strings.Contains(strings.ToLower(match.Str), strings.ToLower(typed)) {
			holding = append(holding, m.choices[match.Index])
		} else {
			near = append(near, m.choices[match.Index])
		}
	}
	return slices.Concat(holding, near)
}

func (m *menu) key(msg tea.KeyPressMsg) (tea.Cmd, bool) {
	switch choices := m.matching(); {
	case msg.Code == tea.KeyEnter && len(choices) > 0:
		return choices[min(m.list.Index, len(choices)-1)].run(), true
	case m.list.Key(msg.String(), len(choices)):
	case m.Key(msg):
		m.list = canvas.List{}
	}
	return nil, false
}

func (m *menu) draw(p pen, room image.Rectangle) {
	width, searching := min(76, room.Dx()-6), len(m.choices) > 5 || m.Text() != ""
	rows := leadRows(m.about, width) + min(len(m.choices), 20)
	if searching {
		rows++
	}
	box := p.lead(p.window(room, m.title, width, rows), p.soft.of(m.about))
	if searching {
		box = m.field.draw(p, box)
	}
	choices := m.matching()
	if len(choices) == 0 {
		p.Text(box, p.faint.of("Nothing matches."))
	}
	for i, row := range m.list.Rows(p.Canvas, box, len(choices), 1, nil) {
		if i == m.list.Index {
			p.mark(row)
		}
		p.OnClick(row, p.presses("enter"))
		p.TextRight(p.Text(row, p.text.of(choices[i].text)), p.faint.of(when(choices[i].aside != "", "  "+choices[i].aside)))
	}
	p.scrollHints(box, &m.list, len(choices), 1)
}

func (m *menu) hints() []hint {
	return []hint{{"enter", "choose"}, {"↑↓", "move"}, {"esc", "close"}}
}
