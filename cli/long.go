package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/h3studio/h3studio/session"
)

// longFlags say how a clip is pinned, made in windows, and joined to what exists.
type longFlags struct {
	FrameAt      []string `sep:"none" placeholder:"INDEX:FILE" help:"Pin a picture to a frame, counted from 0. Up to 12."`
	Window       count    `placeholder:"N" help:"Make a clip of any length in windows of N frames: 17n+5, up to 362."`
	Overlap      count    `placeholder:"N" help:"The frames that a window or an extension sees of what came before: 17n+1, and 18 unless given."`
	WindowPrompt []string `sep:"none" placeholder:"N:TEXT" help:"Give window N, counted from 1, a prompt of its own."`
	Extend       string   `placeholder:"FILE|TAKE" help:"Continue a video or a finished take. --frames and --seconds then say how much to add."`
	ExtendAfter  count    `placeholder:"N" help:"Continue after N of its frames, and drop the rest."`
	NewOnly      bool     `help:"Leave what is extended out of the clip."`
	Soundtrack   string   `placeholder:"FILE" help:"Give the clip this sound in place of its own."`
}

// mostWindows is more than the longest clip has.
const mostWindows = 20_000

func (f *longFlags) apply(c *console, s session.Session, r *session.Recipe) (err error) {
	if c.given.has("frame-at") {
		if r.Pins, err = f.pins(); err != nil {
			return err
		}
	}
	if c.given.has("window") {
		if r.Window = int(f.Window); r.Window == 0 {
			return errors.New("--window cannot be 0: try 124, or leave it out to make the clip in one piece")
		}
	}
	if c.given.has("overlap") {
		if r.Overlap = int(f.Overlap); r.Overlap == 0 {
			return errors.New("--overlap cannot be 0, since a window starts on the last frame before it: try 1")
		}
	}
	if c.given.has("soundtrack") {
		r.Soundtrack = f.Soundtrack
	}
	return cmp.Or(f.applyPrompts(r), f.applyExtension(c, s, r))
}

func (f *longFlags) pins() (pins []session.Pin, err error) {
	for _, text := range f.FrameAt {
		frame, path, found := numbered(text)
		if !found {
			return nil, usageError{fmt.Errorf("--frame-at is %q, but must be INDEX:FILE, such as 48:door.png", text)}
		}
		pins = append(pins, session.Pin{Frame: frame, Path: path})
	}
	return pins, nil
}

// applyPrompts leaves alone the windows that no flag names, so that one of a recipe's can be reworded.
func (f *longFlags) applyPrompts(r *session.Recipe) error {
	for _, text := range f.WindowPrompt {
		window, prompt, found := numbered(text)
		if !found || window < 1 || window > mostWindows {
			return usageError{fmt.Errorf("--window-prompt is %.40q, but must be N:TEXT with N from 1, such as '2:The door opens'", text)}
		}
		prompts := make([]string, max(window, len(r.WindowPrompts)))
		copy(prompts, r.WindowPrompts)
		prompts[window-1], r.WindowPrompts = prompt, prompts
	}
	return nil
}

func numbered(text string) (number int, rest string, found bool) {
	digits, rest, _ := strings.Cut(text, ":")
	number, err := strconv.Atoi(digits)
	return number, rest, err == nil && rest != ""
}

func (f *longFlags) applyExtension(c *console, s session.Session, r *session.Recipe) (err error) {
	if c.given.has("extend") {
		r.Extend = session.Extension{Path: f.Extend}
		if id := takeNamed(c, s, f.Extend); id != "" {
			r.Extend = session.Extension{Take: id}
		}
		if !c.given.has("first-frame") { // a recipe's belongs to its own start
			r.FirstFrame, r.FirstFit = "", session.Fit{}
		}
	}
	if r.Extend == (session.Extension{}) && c.given.has("extend-after", "new-only") {
		return usageError{errors.New("--extend-after and --new-only need something to continue: add --extend FILE, or --extend TAKE")}
	}
	if c.given.has("extend-after") {
		if r.Extend.Frames = int(f.ExtendAfter); r.Extend.Frames == 0 {
			return errors.New("--extend-after cannot be 0: leave it out to continue from the end")
		}
	}
	if c.given.has("new-only") {
		r.Extend.NewOnly = f.NewOnly
	}
	return nil
}

// takeNamed returns the take that a name stands for, if any: its number, or a copy of its clip.
func takeNamed(c *console, s session.Session, name string) string {
	_, missing := os.Stat(name)
	if _, notNumber := strconv.ParseUint(name, 10, 32); missing != nil && notNumber == nil {
		return name
	}
	return c.takeWithClip(s, name)
}
