package videos

import (
	"cmp"
	"math"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

const maxOutputs = 10

type condition struct {
	Type       string  `json:"type"`
	URI        string  `json:"uri"`
	Role       string  `json:"role"`
	FrameIndex int     `json:"frame_index"`
	Start      float64 `json:"start_time_seconds"`
}

type target struct {
	ShortEdge   int     `json:"short_edge"`
	AspectRatio string  `json:"aspect_ratio"`
	Seconds     float64 `json:"duration_seconds"`
}

func (a *API) readSGLang(f *form, j *job) {
	r := &j.Recipe
	var conditions []condition
	f.object("conditions", &conditions)
	for _, c := range conditions {
		c.addTo(f, r)
	}
	checkTask(f, *r)
	a.readTarget(f, j)

	if points, given := f.count("num_inference_steps"); given {
		r.Steps = points - 1
		if r.Steps < 2 {
			f.refuse("num_inference_steps",
				"num_inference_steps is %d, but counts the points between steps, and must be 3 or more", points)
		}
	}
	if shift, given := f.amount("flow_shift"); given {
		r.VideoShift = float32(shift)
	}
	if shift, given := f.amount("audio_flow_shift"); given {
		r.AudioShift = float32(shift)
	}
	for _, name := range []string{"n", "num_outputs_per_prompt"} {
		if outputs, given := f.count(name); given {
			j.Seeds = max(j.Seeds, outputs)
			if outputs < 1 || outputs > maxOutputs {
				f.refuse(name, "%s is %d, but must be from 1 to %d", name, outputs, maxOutputs)
			}
		}
	}
	switch quality := f.text("quality"); quality {
	case "", "lossless", "exact", "extra-high":
	case "high":
		r.BlockCache = presets.Balanced
	default:
		f.refuse("quality", "quality is %.40q, but must be lossless, exact, extra-high or high", quality)
	}
	f.raw("output_quality") // every clip is encoded alike
}

func (c condition) addTo(f *form, r *session.Recipe) {
	path := f.locate(c.URI)
	reference := session.Reference{Type: session.Kind(c.Type), Path: path, Start: c.Start}
	if c.Type == "video_audio" {
		reference.Type, reference.Audio = session.Video, path // named as the sound, it must have one
	}
	switch keyframe := c.Role == "keyframe"; {
	case c.URI == "":
		f.refuse("conditions", "a condition has no uri: name its file")
	case keyframe && c.FrameIndex == 0 && r.FirstFrame == "":
		r.FirstFrame = path
	case keyframe && c.FrameIndex == -1 && r.LastFrame == "":
		r.LastFrame = path
	case keyframe && c.FrameIndex > 0:
		r.Pins = append(r.Pins, session.Pin{Frame: c.FrameIndex, Path: path})
	case keyframe:
		f.refuse("conditions",
			"a keyframe has frame_index %d, but each needs a frame of its own, from 0 on, or -1 for the last",
			c.FrameIndex)
	case c.Role == "reference" || c.Role == "":
		r.References = append(r.References, reference)
	default:
		f.refuse("conditions", "a condition's role is %.40q, but must be keyframe or reference", c.Role)
	}
}

// checkTask only compares: the inputs decide the task.
func checkTask(f *form, r session.Recipe) {
	implied := "t2va"
	if len(r.References) > 0 {
		implied = "ref2va"
	} else if r.HasKeyframes() {
		implied = "fl2va"
	}
	if task := f.text("task"); task != "" && task != implied {
		f.refuse("task",
			"task is %.40q, but the conditions make it %s: t2va takes none, fl2va keyframes and ref2va references",
			task, implied)
	}
}

func (a *API) readTarget(f *form, j *job) {
	var t target
	f.object("target", &t)
	if t.Seconds < 0 || t.ShortEdge < 0 || t.ShortEdge > 1024 {
		f.refuse("target", "the target's duration_seconds must be above 0, and its short_edge from 32 to 1024")
		return
	}
	if t.Seconds > 0 {
		j.setSeconds(t.Seconds)
	}
	if t.ShortEdge == 0 && t.AspectRatio == "" {
		return
	}
	width, height := parsePair(t.AspectRatio, ":")
	if cmp.Or(t.AspectRatio, "auto") == "auto" {
		width, height = a.shapeOf(f, j.Recipe)
	} else if width == 0 {
		f.refuse("target", "the target's aspect_ratio is %.40q, but must be auto or such as 16:9", t.AspectRatio)
		return
	}
	j.Recipe.Width, j.Recipe.Height = canvas(width, height, cmp.Or(t.ShortEdge, 768))
}

// shapeOf returns the size of a recipe's first keyframe or video, or else 16:9. A reference picture
// says who is in the clip, not what shape it has.
func (a *API) shapeOf(f *form, r session.Recipe) (width, height int) {
	path := cmp.Or(r.FirstFrame, r.LastFrame)
	for _, reference := range r.References {
		if reference.Type == session.Video {
			path = cmp.Or(path, reference.Path)
		}
	}
	if path != "" && f.err == nil {
		file, err := a.probe(f, path)
		f.fail(err)
		if file.Width > 0 {
			return file.Width, file.Height
		}
	}
	return 16, 9
}

func (a *API) probe(f *form, path string) (media.Info, error) {
	path, err := a.intake.Admit(f.ctx, path)
	if err != nil {
		return media.Info{}, err
	}
	file, err := media.Probe(f.ctx, path)
	return file, a.intake.BadRequest(err)
}

// canvas gives a shape that short edge, or a shorter one if the area would be more than H3's, in multiples of 32.
func canvas(width, height, shortEdge int) (int, int) {
	const step, maxPixels = 32, 768 * 1344
	w, h := float64(width), float64(height)
	side := func(length float64) int { return step * max(1, int(math.RoundToEven(length/step))) }
	for scale := min(float64(shortEdge)/min(w, h), math.Sqrt(maxPixels/(w*h))); ; scale *= 0.99 {
		if side(w*scale)*side(h*scale) <= maxPixels {
			return side(w * scale), side(h * scale)
		}
	}
}
