package canvas

import (
	"image"

	tea "charm.land/bubbletea/v2"
)

type zone struct {
	box   image.Rectangle
	click func() tea.Cmd
	drag  func(at image.Point, begins bool)
	wheel func(by int)
}

type mouse struct {
	zones []zone
	held  *zone
}

// OnClick makes a box answer the left button. Every box under the pointer does, in the order drawn.
func (c *Canvas) OnClick(box image.Rectangle, click func() tea.Cmd) {
	c.mouse.zones = append(c.mouse.zones, zone{box: box, click: click})
}

// OnDrag follows the pointer, counted from the box's corner, from a press in the box until its release.
func (c *Canvas) OnDrag(box image.Rectangle, drag func(at image.Point, begins bool)) {
	c.mouse.zones = append(c.mouse.zones, zone{box: box, drag: drag})
}

// OnWheel makes a box answer the wheel, with 1 for down and −1 for up.
func (c *Canvas) OnWheel(box image.Rectangle, wheel func(by int)) {
	c.mouse.zones = append(c.mouse.zones, zone{box: box, wheel: wheel})
}

// Mouse hands an event to the boxes of the last frame.
func (c *Canvas) Mouse(msg tea.MouseMsg) tea.Cmd {
	event := msg.Mouse()
	at := image.Pt(event.X, event.Y)
	switch msg.(type) {
	case tea.MouseReleaseMsg:
		c.mouse.held = nil
		return nil
	case tea.MouseMotionMsg:
		if held := c.mouse.held; held != nil {
			held.drag(at.Sub(held.box.Min), false)
		}
		return nil
	}
	var cmds []tea.Cmd
	for _, z := range c.mouse.zones {
		switch {
		case !at.In(z.box):
		case event.Button == tea.MouseLeft && z.click != nil:
			cmds = append(cmds, z.click())
		case event.Button == tea.MouseLeft && z.drag != nil:
			c.mouse.held = &z
			z.drag(at.Sub(z.box.Min), true)
		case event.Button == tea.MouseWheelDown && z.wheel != nil:
			z.wheel(1)
		case event.Button == tea.MouseWheelUp && z.wheel != nil:
			z.wheel(-1)
		}
	}
	return tea.Batch(cmds...)
}
