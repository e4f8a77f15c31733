package cli

import (
	"github.com/h3studio/h3studio/session"
)

// spareInputs refuses outputs that would replace what the command reads. A clip given as the recipe
// may be replaced while the history has a copy, since it is common to run outputs/h3.mp4 again.
func (g *generateCommand) spareInputs(c *console, s session.Session, recipe session.Recipe, outputs session.Outputs) error {
	setup := s.Info().Setup
	if err := outputs.Spare(setup, recipe, g.Clip.PromptFile); err != nil {
		return err
	}
	if err := outputs.Spare(setup, recipe, g.Clip.Recipe); err != nil && c.takeWithClip(s, g.Clip.Recipe) == "" {
		return err
	}
	return nil
}
