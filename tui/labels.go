package tui

import (
	"fmt"
	"slices"

	"github.com/h3studio/h3studio/internal/prompt"
	"github.com/h3studio/h3studio/session"
)

// A label is what the prompt calls an input, or the soundtrack of one.
type label struct {
	slot             slot
	kind, text, path string
}

func (d *desk) labels() []label {
	var labels []label
	counts := map[string]int{}
	add := func(s slot, kind, path string) {
		counts[kind]++
		labels = append(labels, label{s, kind, fmt.Sprintf("<%s %d>", kind, counts[kind]), path})
	}
	for _, pin := range d.keyframes() {
		add(d.slotAt(pin.Frame), "Picture", pin.Path)
	}
	for i, ref := range d.Recipe.References {
		switch s := slot(i); ref.Type {
		case session.Image:
			add(s, "Picture", ref.Path)
		case session.Audio:
			add(s, "Audio", ref.Path)
		case session.Video:
			if add(s, "Video", ref.Path); ref.Audio != "" || !ref.Silent && !d.mute[ref.Path] {
				add(s, "Audio", ref.Path)
			}
		}
	}
	return labels
}

func (d *desk) labelsOf(s slot) []string {
	var texts []string
	for _, l := range d.labels() {
		if l.slot == s {
			texts = append(texts, l.text)
		}
	}
	return texts
}

// clip is what the prompt is written for.
func (d *desk) clip() prompt.Clip {
	clip := prompt.Clip{Seconds: clipSeconds(d.frames()), First: d.Recipe.FirstFrame != "", Last: d.Recipe.LastFrame != "", Pins: len(d.Recipe.Pins)}
	for _, l := range d.labels() {
		if l.slot >= 0 {
			clip.References = append(clip.References, l.text)
		}
	}
	return clip
}

// changeInputs makes a change, and returns what has become of each label, for prompt.Renumber.
func (d *desk) changeInputs(change func(r *session.Recipe)) map[string]string {
	type owner struct{ path, kind string }
	owners := func() (labels []label, of []owner) {
		for _, l := range d.labels() {
			labels, of = append(labels, l), append(of, owner{l.path, l.kind})
		}
		return labels, of
	}
	before, oldOwners := owners()
	d.Recipe.References, d.Recipe.Pins = slices.Clone(d.Recipe.References), slices.Clone(d.Recipe.Pins)
	change(&d.Recipe)
	now, newOwners := owners()

	moved := map[string]string{}
	for i, old := range before {
		if j := slices.Index(newOwners, oldOwners[i]); j >= 0 {
			moved[old.text], newOwners[j] = now[j].text, owner{}
		} else if len(now) < len(before) {
			moved[old.text] = "" // a file that was replaced passes on its label
		}
	}
	return moved
}
