package tui

import (
	"context"
	"errors"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/h3studio/h3studio/session"
)

// A sequel is what to do on the drawing goroutine once some work off it is done.
type sequel func() tea.Cmd

// A failure is an error for the user to read.
type failure struct{ error }

// later does work off the drawing goroutine, and then hands its result to then, or shows its error.
func later[T any](work func() (T, error), then func(T) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := work()
		switch {
		case errors.Is(err, context.Canceled):
			return nil
		case err != nil:
			return failure{err}
		}
		return sequel(func() tea.Cmd { return then(result) })
	}
}

// attempt is like later, for a caller that deals with the error itself.
func attempt[T any](work func() (T, error), then func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := work()
		return sequel(func() tea.Cmd { return then(result, err) })
	}
}

// after runs then on the drawing goroutine once a delay has passed.
func after(delay time.Duration, then sequel) tea.Cmd {
	return tea.Tick(delay, func(time.Time) tea.Msg { return then })
}

// chores orders the work that must not overtake other work.
type chores struct {
	last chan struct{}

	planning, saving, listing, pricing, measuring, boarding debounce
	// seen is the desk as it was when planning and saving were last asked for.
	seen session.Desk
	// desk is held while the desk is written, so that no autosave lands after the last save.
	desk sync.Mutex
}

// inTurn holds a command until those given to inTurn before it have ended.
func (c *chores) inTurn(cmd tea.Cmd) tea.Cmd {
	before, done := c.last, make(chan struct{})
	c.last = done
	return func() tea.Msg {
		defer close(done)
		if before != nil {
			<-before
		}
		return cmd()
	}
}

// tell has the session do something in turn. Its events will show the outcome.
func (m *model) tell(work func() error) tea.Cmd {
	return m.chores.inTurn(func() tea.Msg {
		if err := work(); err != nil {
			return failure{err}
		}
		return nil
	})
}

// A debounce runs one job at a time, and one more if it was asked again meanwhile.
type debounce struct{ busy, again bool }

// run starts a job after a delay. The job calls done once it has its result.
func (d *debounce) run(delay time.Duration, job func(done sequel) tea.Cmd) tea.Cmd {
	if d.busy {
		d.again = true
		return nil
	}
	d.busy = true
	return after(delay, func() tea.Cmd {
		d.again = false
		return job(func() tea.Cmd {
			if d.busy = false; d.again {
				return d.run(delay, job)
			}
			return nil
		})
	})
}
