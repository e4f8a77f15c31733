package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session"
)

// A playhead is the one position in time that every picture on screen shares. It follows the
// clock, so a terminal that cannot keep up loses frames and not speed.
type playhead struct {
	frame  int
	paused bool
	// frames is the length of what the last screen played, or zero if it played nothing.
	frames int
	// first is where in its take that began, and seams are where its windows do.
	first int
	seams []int
	// origin is when frame zero was shown.
	origin  time.Time
	beating bool
}

// A beat is a chance to show the next frame.
type beat struct{}

const frameTime = time.Second / session.FPS

func (h *playhead) moving() bool { return !h.paused && h.frames > 1 }

// seek stops on a frame.
func (h *playhead) seek(frame int) { h.frame, h.paused = max(0, min(frame, h.frames-1)), true }

// play goes on from a frame.
func (h *playhead) play(frame int) {
	h.frame, h.paused, h.origin = frame, false, time.Now().Add(-time.Duration(frame)*frameTime)
}

func (h *playhead) toggle() {
	if h.paused = !h.paused; !h.paused {
		h.play(h.frame)
	}
}

// animate keeps the beat going for as long as something moves.
func (m *model) animate() tea.Cmd {
	if m.playhead.beating || !m.shelf.hasFresh() && (!m.playhead.moving() || m.dialog != nil) {
		return nil
	}
	if m.playhead.origin.IsZero() {
		m.playhead.origin = time.Now()
	}
	m.playhead.beating = true
	return tea.Tick(frameTime-time.Since(m.playhead.origin)%frameTime, func(time.Time) tea.Msg { return beat{} })
}

func (m *model) beat(now time.Time) (cmd tea.Cmd, changed bool) {
	m.playhead.beating = false
	if !m.pacer.Ready(now) {
		return m.animate(), false
	}
	m.shelf.turn()
	if h := &m.playhead; h.moving() {
		h.frame = int(now.Sub(h.origin)/frameTime) % h.frames
	}
	m.frame.drawn = time.Time{} // the pacer's question must not overtake this frame
	return m.pacer.Drawn(now), true
}
