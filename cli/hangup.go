package cli

import (
	"context"
	"time"
)

// whileTerminalLasts returns a context that also ends once the terminal has gone. No signal tells of
// that under nohup, su or docker exec, and a studio would hold the device for ever.
func (c *console) whileTerminalLasts() (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(c.ctx)
	go func() {
		defer stop()
		for ctx.Err() == nil && isTerminal(c.in) {
			time.Sleep(time.Second / 2)
		}
	}()
	return ctx, stop
}
