package cut

import (
	"fmt"
	"image"
	"slices"

	"github.com/h3studio/h3studio/session"
	"github.com/h3studio/h3studio/session/fields"
	"github.com/h3studio/h3studio/shots"
	"github.com/h3studio/h3studio/tui/internal/format"
)

// A Job is a kind of edit. Its value is the flag of `h3studio edit` that asks for it.
type Job string

// The jobs.
const (
	Retake   Job = "range"
	Sound    Job = "only"
	Inpaint  Job = "mask"
	Outpaint Job = "outpaint"
	Bridge   Job = "bridge-to"
	Upscale  Job = "upscale"
	LipSync  Job = "lip-sync"
)

// Label says what tells a take from the others of its shot: the edit that made it, or else its seed.
func Label(take shots.Take) string {
	switch e := take.Recipe.Edit; {
	case e.Source.Take == "" && e.Source.Path == "":
		return fmt.Sprint("seed ", take.Recipe.Seed)
	case e.BridgeTo.Frames > 0:
		return "bridge"
	case e.Upscale > 0:
		return "upscale"
	case e.Outpaint.Width > 0:
		return "outpaint"
	case take.Recipe.LipSync != "":
		return "lip sync"
	case e.Mask != "":
		return "inpaint"
	case e.Only == "sound":
		return "new sound"
	}
	return "retake"
}

// Name is what the screen calls a job.
func (j Job) Name() string {
	return map[Job]string{
		Retake: "Retake", Sound: "New sound", Inpaint: "Inpaint", Outpaint: "Outpaint",
		Bridge: "Bridge", Upscale: "Upscale", LipSync: "Lip sync",
	}[j]
}

func (j Job) takesRange() bool { return j != Outpaint && j != Bridge && j != Upscale }

// TakesBox reports whether a job can be limited to the box.
func (j Job) TakesBox() bool { return j == Inpaint || j == LipSync }

// Order returns a job's order for the take on show and the range. The caller adds the job's files and sizes.
func (c *Cut) Order(job Job) session.Order {
	take := c.Take()
	var part session.Range
	if frames, within := c.TakeRange(); within && job.takesRange() {
		part.Start, part.End = format.Seconds(frames.First), format.Seconds(frames.End)
	}
	given := func(flags ...string) bool { return slices.Contains(flags, string(job)) }
	r := fields.EditOf(take.Recipe, part, given, c.recipeOf)
	r.Edit.Source.Take, r.Edit.Range = take.ID, part
	for _, other := range c.Shot().Takes { // the same seed would give the same edit again
		if other.Recipe.Edit.Source.Take == take.ID {
			r.Seed = max(r.Seed, other.Recipe.Seed+1)
		}
	}
	switch job {
	case Sound:
		r.Edit.Only = "sound"
	case Upscale:
		r.Edit.Upscale = 2
	}
	return session.Order{Recipe: r, Preset: format.If(r.Speed == take.Recipe.Speed, take.Preset)}
}

func (c *Cut) recipeOf(id string) (session.Recipe, bool) {
	take, found := c.Shot().Find(id)
	return take.Recipe, found
}

// Enlarged returns the canvas of the take on show with a margin of about a sixth on those sides.
func (c *Cut) Enlarged(wider, taller bool) image.Point {
	shape := size(c.Take())
	if wider {
		shape.X += 2 * grid * max(1, shape.X/6/grid)
	}
	if taller {
		shape.Y += 2 * grid * max(1, shape.Y/6/grid)
	}
	return image.Pt(session.NearestCanvas(shape.X, shape.Y))
}
