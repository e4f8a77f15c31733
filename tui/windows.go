package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
)

const (
	// Lengths come in steps of stride frames, from shortest on.
	stride, shortest = 17, 22
	usualOverlap     = stride + 1
)

func (d *desk) extends() bool { return d.Recipe.Extend != session.Extension{} }

func (d *desk) overlap() int { return cmp.Or(d.Recipe.Overlap, usualOverlap) }

// windows divides the frames that are to be made, whether or not the recipe has a plan.
func (d *desk) windows() []session.Window {
	r := session.Recipe{Frames: d.frames(), Window: d.Recipe.Window, Overlap: d.overlap(), Extend: d.Recipe.Extend}
	r.Extend.NewOnly = d.extends()
	return r.Windows()
}

func windowAt(windows []session.Window, frame int) int {
	after := sort.Search(len(windows), func(i int) bool { return windows[i].First > frame })
	return max(0, after-1)
}

// ownPrompt is a window's, or empty if it reads the recipe's.
func (d *desk) ownPrompt(window int) string {
	if window < len(d.Recipe.WindowPrompts) {
		return d.Recipe.WindowPrompts[window]
	}
	return ""
}

func (d *desk) setOwnPrompt(window int, text string) {
	prompts := slices.Concat(d.Recipe.WindowPrompts, make([]string, max(0, window+1-len(d.Recipe.WindowPrompts))))
	prompts[window] = when(text != d.Recipe.Prompt, text)
	for len(prompts) > 0 && strings.TrimSpace(prompts[len(prompts)-1]) == "" {
		prompts = prompts[:len(prompts)-1]
	}
	d.Recipe.WindowPrompts = prompts
}

// clipOf is what one window's prompt is written for. Its times count from the window's start.
func (d *desk) clipOf(window int) prompt.Clip {
	clip, windows := d.clip(), d.windows()
	clip.Seconds = clipSeconds(windows[min(window, len(windows)-1)].Frames)
	clip.Window = len(windows) > 1
	return clip
}

// setFrames turns windows on for a length that needs them.
func (d *desk) setFrames(frames int) error {
	const longest = 4 * 3600 * session.FPS
	if frames < 1 || frames < 6 && !d.extends() || session.RoundFrames(frames) > longest {
		return fmt.Errorf("a clip must be from 0.92 s, which is %d frames, to under 4 hours long", shortest)
	}
	if d.Recipe.Frames = frames; !d.extends() {
		d.Recipe.Frames = session.RoundFrames(frames)
	}
	if d.Recipe.Window == 0 && d.needsWindows() {
		d.Recipe.Window = 124
		if d.about.Demo { // it was trained on short clips only
			d.Recipe.Window = max(session.RoundFrames(d.about.Frames), shortest+stride)
		}
	}
	return nil
}

func (d *desk) needsWindows() bool {
	return d.frames() > session.MaxFrames || d.extends() && d.frames() == session.MaxFrames
}

// onGrid reads a number of frames, which must be least and a number of strides more, up to most.
func onGrid(what, text string, least, most int) (int, error) {
	frames, err := strconv.Atoi(strings.TrimSuffix(text, "f"))
	if err == nil && frames >= least && frames <= most && (frames-least)%stride == 0 {
		return frames, nil
	}
	below := least + (max(least, min(frames, most))-least)/stride*stride
	return 0, fmt.Errorf("the %s is %q, but must be 17n+%d frames from %d to %d: try %d%s",
		what, text, least%stride, least, most, below, when(frames > below && below < most, fmt.Sprint(" or ", below+stride)))
}

func windowControl() control {
	return control{
		key: "window", label: "Window", help: "Frames made in one piece, or off. A longer clip is made in windows that overlap.",
		get: func(d *desk) string { return cmp.Or(when(d.Recipe.Window == 0, "off"), strconv.Itoa(d.Recipe.Window)) },
		set: func(d *desk, text string) error {
			if !strings.EqualFold(text, "off") && text != "0" {
				frames, err := onGrid("window", text, shortest, session.MaxFrames)
				if err == nil {
					d.Recipe.Window, d.Recipe.Overlap = frames, min(d.overlap(), frames+1-shortest)
				}
				return err
			}
			if d.needsWindows() {
				return errors.New("one window holds at most 15 s: shorten the clip before turning windows off")
			}
			d.Recipe.Window = 0
			return nil
		},
		aside: func(d *desk) string { return when(d.Recipe.Window > 0, count(len(d.windows()), "window")) },
	}.among(func(*desk) []string { return strings.Fields("off 39 56 73 90 124 175 243 362") })
}

func overlapControl() control {
	widest := func(d *desk) int { return cmp.Or(d.Recipe.Window, session.MaxFrames) + 1 - shortest }
	return control{
		key: "overlap", label: "Overlap", help: "How many of the frames before it a window or an extension is given.",
		get: func(d *desk) string { return strconv.Itoa(d.overlap()) },
		set: func(d *desk, text string) error {
			frames, err := onGrid("overlap", text, 1, widest(d))
			if err == nil {
				d.Recipe.Overlap = frames
			}
			return err
		},
		step: func(d *desk, by int) error {
			d.Recipe.Overlap = max(1, min(d.overlap()+by*stride, widest(d)))
			return nil
		},
		aside: func(d *desk) string { return when(d.Recipe.Window == 0 && !d.extends(), "unused") },
	}
}
