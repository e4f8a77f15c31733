package canvas

import (
	"image"
	"iter"

	tea "charm.land/bubbletea/v2"
)

// A List is the place of a cursor among rows that scroll.
type List struct {
	Index int
	top   int
}

// Move moves the cursor, stopping at the ends of count rows.
func (l *List) Move(by, count int) { l.Index = max(0, min(l.Index+by, count-1)) }

// Key moves the cursor if that is what the key is for.
func (l *List) Key(key string, count int) bool {
	by, moves := map[string]int{"up": -1, "down": 1, "pgup": -8, "pgdown": 8}[key]
	l.Move(by, count)
	return moves
}

// Rows yields the index and box of each row that shows, scrolling to keep the cursor among them.
// The wheel and a click move the cursor, and a click on the row under it calls open.
func (l *List) Rows(c *Canvas, box image.Rectangle, count, height int, open func() tea.Cmd) iter.Seq2[int, image.Rectangle] {
	shown := max(1, box.Dy()/height)
	l.Move(0, count)
	l.top = max(0, l.Index-shown+1, min(l.top, l.Index, count-shown))
	c.OnWheel(box, func(by int) { l.Move(by, count) })
	return func(yield func(int, image.Rectangle) bool) {
		rest := box
		for i := l.top; i < min(count, l.top+shown) && !rest.Empty(); i++ {
			var row image.Rectangle
			row, rest = Top(rest, height)
			c.OnClick(row, func() tea.Cmd {
				if l.Index == i && open != nil {
					return open()
				}
				l.Index = i
				return nil
			})
			if !yield(i, row) {
				return
			}
		}
	}
}

// Hidden reports whether the last Rows left out rows above and below.
func (l *List) Hidden(box image.Rectangle, count, height int) (above, below bool) {
	return l.top > 0, l.top+box.Dy()/height < count
}
