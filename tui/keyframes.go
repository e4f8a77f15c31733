package tui

import (
	"cmp"
	"slices"

	"github.com/h3studio/h3studio/session"
)

// keyframes are the pins with the first and the last frame, in order.
func (d *desk) keyframes() []session.Pin {
	all := slices.Clone(d.Recipe.Pins)
	if path := d.Recipe.FirstFrame; path != "" {
		all = append(all, session.Pin{Path: path, Fit: d.fit(firstFrame)})
	}
	if path := d.Recipe.LastFrame; path != "" {
		all = append(all, session.Pin{Frame: d.frames() - 1, Path: path, Fit: d.fit(lastFrame)})
	}
	slices.SortStableFunc(all, func(a, b session.Pin) int { return a.Frame - b.Frame })
	return all
}

func (d *desk) keyframeAt(frame int) (session.Pin, bool) {
	for _, pin := range d.keyframes() {
		if pin.Frame == frame {
			return pin, true
		}
	}
	return session.Pin{}, false
}

// reach counts the frames up to the end of the clip, or to a pin that a shorter length has left beyond it.
func (d *desk) reach() int {
	frames := d.frames()
	for _, pin := range d.Recipe.Pins {
		frames = max(frames, pin.Frame+1)
	}
	return frames
}

// slotAt says which slot holds the picture on a frame.
func (d *desk) slotAt(frame int) slot {
	switch {
	case slices.ContainsFunc(d.Recipe.Pins, func(pin session.Pin) bool { return pin.Frame == frame }):
	case frame == 0 && !d.extends():
		return firstFrame
	case frame == d.frames()-1:
		return lastFrame
	}
	return pins
}

func nextFit(fit session.Fit) session.Fit {
	modes := []session.FitMode{session.Crop, session.Pad, session.Stretch}
	return session.Fit{Mode: modes[(slices.Index(modes, cmp.Or(fit.Mode, session.Crop))+1)%len(modes)]}
}

// sharedFit is the one rule by which the studio fits all keyframes.
func (d *desk) sharedFit() session.Fit {
	if all := d.keyframes(); len(all) > 0 && all[0].Fit.Mode != "" {
		return all[0].Fit
	}
	return session.Fit{Mode: session.Crop}
}

func (d *desk) fitAll(fit session.Fit) {
	d.Recipe.FirstFit, d.Recipe.LastFit = fit, fit
	for i := range d.Recipe.Pins {
		d.Recipe.Pins[i].Fit = fit
	}
}

func dropKeyframes(r *session.Recipe) { r.FirstFrame, r.LastFrame, r.Pins = "", "", nil }
