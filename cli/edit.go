package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/fields"
)

type editCommand struct {
	Source string          `arg:"" help:"A finished take, a video, or a folder of numbered pictures. It is never changed."`
	Flags  generateCommand `embed:""`
}

func (e *editCommand) check(given givenFlags) error {
	switch {
	case given.has("edit"):
		return usageError{errors.New("SOURCE and --edit both name the clip to edit: keep one")}
	case !given.has("range", "mask", "only", "strength", "outpaint", "upscale", "bridge-to", "lip-sync", "recipe"):
		return usageError{errors.New("say what to remake, with --range, --mask, --only, --strength, --outpaint, " +
			"--upscale, --bridge-to or --lip-sync")}
	}
	for _, arg := range given.fieldArgs(false) {
		// Only a recipe has files to clear. Otherwise this is a slip, which would remake more than was meant.
		if slices.Contains([]string{"mask", "lip-sync", "bridge-to"}, arg.Flag) && arg.Values[0] == "" && !given.has("recipe") {
			return usageError{fmt.Errorf("--%s is empty: name a file, or leave the flag out", arg.Flag)}
		}
	}
	return e.Flags.checkAll(given)
}

func (e *editCommand) Run(c *console) error {
	g := &e.Flags
	if err := e.check(c.given); err != nil {
		return err
	}
	if g.Info {
		if err := c.printInfo(&g.Setup, g.Output.JSON); err != nil {
			return err
		}
	}
	s, err := c.openChosen(&g.Setup)
	if err != nil {
		return err
	}
	defer c.close(s)
	source, base := clipNamed(c, s, e.Source), engine.Recipe{Seed: engine.DefaultSeed}
	if source.Take != "" {
		take, err := s.Take(c.ctx, source.Take)
		if err != nil {
			return err
		}
		asked, _ := fields.Apply(engine.Recipe{}, c.given.fieldArgs(false)) // order reports any error
		base = fields.EditOf(take.Recipe, asked.Edit.Range, c.given.has, func(id string) (engine.Recipe, bool) {
			earlier, err := s.Take(c.ctx, id)
			return earlier.Recipe, err == nil
		})
	} else if _, err := os.Stat(source.Path); err != nil {
		return fmt.Errorf("%w: name a video, or a take by its number", err)
	} else if !c.given.has("prompt", "prompt-file", "recipe") {
		return usageError{errors.New("say what the clip shows, with -p or --prompt-file: only a take has its own prompt")}
	}
	order, err := g.order(c, s, session.Order{Recipe: base})
	if err != nil {
		return err
	}
	order.Recipe.Edit.Source = source
	return g.start(c, s, order, e.Source)
}

// clipNamed returns the take or else the file that a name stands for.
func clipNamed(c *console, s session.Session, name string) engine.Clip {
	if id := takeNamed(c, s, name); id != "" {
		return engine.Clip{Take: id}
	}
	return engine.Clip{Path: name}
}

// editedFiles returns the clips that flags name for an edit. The recipe lacks those that stand for a take.
func (g givenFlags) editedFiles() (files []string) {
	for _, arg := range g.fieldArgs(false) {
		if arg.Flag == "edit" || arg.Flag == "bridge-to" {
			files = append(files, arg.Values...)
		}
	}
	return files
}

// describeEdit adds what is remade, and of what, to a plan's table.
func describeEdit(t table, plan session.Plan) {
	name := func(c engine.Clip) string {
		if c.Take != "" {
			return "take " + c.Take
		}
		return c.Path
	}
	e, remake := plan.Recipe.Edit, plan.Remake
	t.row("edits\t%s", name(e.Source))
	if e.BridgeTo != (engine.Clip{}) {
		t.row("bridges to\t%s", name(e.BridgeTo))
	}
	if e.Mask != "" {
		t.row("mask\t%s", e.Mask)
	}
	if e.Only != "" {
		t.row("only\tthe %s", e.Only)
	}
	switch e.UpscaleBy {
	case engine.ByLatents:
		t.row("upscales\twith the latent upscaler")
	case engine.ByFrames:
		t.row("upscales\tby enlarging the frames and encoding them again")
	}
	t.row("remakes\tframes %d to %d (%.2f-%.2f s), from a noise level of %.2f", remake.First, remake.End-1,
		float64(remake.First)/session.FPS, float64(remake.End)/session.FPS, remake.Sigma)
}
