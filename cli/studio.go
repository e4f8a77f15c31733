package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/h3studio/h3studio/internal/spelling"
	"github.com/h3studio/h3studio/session"
)

// The studio takes generate's flags, since h3.c is one program for both.
type studioCommand struct {
	Flags generateCommand `embed:""`
}

func (s *studioCommand) Run(c *console) error {
	flags := &s.Flags
	interactive := isTerminal(c.in) && isTerminal(c.out)
	scripted := !interactive || c.given.has("output", "frames-dir", "wav", "preview")
	if c.given.has("prompt", "info", "dry-run", "save-inputs", "json") || scripted && c.given.has("recipe", "prompt-file") {
		return flags.Run(c)
	}
	if err := flags.check(c.given); err != nil {
		return err
	}
	if len(flags.Stray) > 0 {
		commands := strings.Fields("studio generate resume takes compare doctor bench")
		return usageError{fmt.Errorf("there is no command %q%s; a prompt goes after -p", flags.Stray[0], spelling.Hint(flags.Stray[0], commands))}
	}
	if !interactive {
		c.help()
		return nil
	}
	return errors.New("the studio is not in this build: use `h3studio generate`")
}

func (f *outputFlags) openScreen(c *console, meter *meter) (func(*session.Picture), func()) {
	c.say("warning: --show needs a terminal that can show pictures")
	return nil, func() {}
}

func describeTerminal(settings) string { return "no terminal" }
