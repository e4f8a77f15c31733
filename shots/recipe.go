package shots

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/userfile"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

// A folder is what a file's paths are relative to.
type folder string

func (f folder) resolve(path string) string { return userfile.Resolve(string(f), path) }

// shorten makes a path within the folder relative, so that the folder can be moved.
func (f folder) shorten(path string) string {
	if within, err := filepath.Rel(string(f), path); err == nil && filepath.IsLocal(within) {
		return within
	}
	return path
}

// leaveLoRANames undoes resolve for each LoRA that is no file in the folder, so that the engine looks for its name.
func (f folder) leaveLoRANames(loras []session.LoRA) {
	for i, l := range loras {
		if _, err := os.Stat(l.Path); err != nil {
			loras[i].Path = f.shorten(l.Path)
		}
	}
}

// order returns what a shot asks for, apart from the take that it continues. Its seed is the list's
// if the shot has none.
func (f file) order(s shot, dir folder, library presets.Library) (session.Order, error) {
	r := session.Recipe{
		Prompt: strings.TrimSpace(s.Prompt), Width: f.Width, Height: f.Height, Frames: cmp.Or(s.frames(), f.frames()),
		Seed:   uint64(f.seed(s)),
		Window: cmp.Or(s.Window, f.Window), Overlap: s.Overlap, FirstFrame: s.FirstFrame, LastFrame: s.LastFrame,
		VDN: dir.resolve(cmp.Or(s.VDN, f.VDN)), ReferenceImageSize: cmp.Or(s.ReferenceImageSize, f.ReferenceImageSize),
		LipSync: cmp.Or(s.LipSync, f.LipSync), LipSyncStart: s.LipSyncStart, Soundtrack: s.Soundtrack,
		Sampler: cmp.Or(s.Sampler, f.Sampler), Schedule: cmp.Or(s.Schedule, f.Schedule), Loop: s.Loop,
		VideoShift: cmp.Or(s.VideoShift, f.VideoShift), AudioShift: cmp.Or(s.AudioShift, f.AudioShift),
		Control: engine.Control{Video: s.Control, Start: s.ControlStart, Strength: s.ControlStrength},
	}
	if r.Window != 0 || s.Continues {
		r.Overlap = cmp.Or(s.Overlap, f.Overlap)
	}
	fit := session.Fit{Mode: cmp.Or(s.Fit, session.Crop), Shift: s.Shift}
	if s.FirstFrame != "" || s.LastFrame != "" {
		r.FirstFit, r.LastFit = fit, fit
	}
	for _, p := range s.Pins {
		r.Pins = append(r.Pins, session.Pin{Frame: p.Frame, Path: p.Path, Fit: fit, Silent: p.Silent})
	}
	for _, l := range *cmp.Or(s.LoRAs, f.LoRAs, new([]lora)) {
		r.LoRAs = append(r.LoRAs, session.LoRA{
			Path: dir.resolve(l.Path), Strength: *cmp.Or(l.Strength, new(1.0)), Alpha: l.Alpha, QKVOrder: l.QKVOrder,
		})
	}
	var who character
	if !s.WithoutCharacter {
		who = f.Character
	}
	r.Prompt = who.addFields(r.Prompt)
	r.References = readReferences(slices.Concat(who.References, s.References))
	for _, text := range s.WindowPrompts {
		r.WindowPrompts = append(r.WindowPrompts, who.addFields(strings.TrimSpace(text)))
	}
	order := session.Order{Recipe: r.WithPaths(dir.resolve)}
	if f.seed(s) < randomSeed {
		return order, fmt.Errorf("its seed is %d: give a whole number from 0 up, or -1 for a random one", f.seed(s))
	}
	if f.LipSync != "" && (s.LipSync != "" || s.LipSyncStart != 0) {
		return order, errors.New("the list's lip_sync runs through every shot: remove it, or the shot's own")
	}
	return order, errors.Join(f.setSpeed(&order, library), s.setSpeed(&order, library))
}

// randomSeed gives each take a seed of its own. It is part of the fingerprint, so a take stays current.
const randomSeed = -1

func (f file) seed(s shot) int64 { return *cmp.Or(s.Seed, f.Seed, new(int64(engine.DefaultSeed))) }

func (s settings) frames() int { return cmp.Or(s.Frames, session.FramesFor(s.Seconds)) }

// setSpeed replaces an order's speed settings by the preset's, and lays the single ones over them.
func (s settings) setSpeed(order *session.Order, library presets.Library) error {
	if s.Preset != "" {
		preset, err := library.Find(s.Preset)
		if err != nil {
			return err
		}
		order.Preset, order.Recipe.Speed = preset.Name, preset.Speed
	}
	if s.Speed == (presets.Speed{}) {
		return nil
	}
	order.Preset = ""
	given, err := json.Marshal(s.Speed) // it leaves out the settings that are not given
	return errors.Join(err, json.Unmarshal(given, &order.Recipe.Speed))
}

func readReferences(written []reference) (references []session.Reference) {
	for _, w := range written {
		references = append(references, session.Reference{
			Path: w.Path, Type: w.Type, Silent: w.Silent, Audio: w.Audio, Start: w.Start, Seconds: w.Seconds,
		})
	}
	return references
}

func writeReferences(references []session.Reference) (written []reference) {
	for _, r := range references {
		if r.Type != session.Audio {
			r.Type = "" // the file says which it is, unless a video is given for its sound
		}
		written = append(written, reference{
			Path: r.Path, Type: r.Type, Silent: r.Silent, Audio: r.Audio, Start: r.Start, Seconds: r.Seconds,
		})
	}
	return written
}

// settingsOf returns the settings that take a list which asks for base to what an order asks for.
func settingsOf(order session.Order, base session.Recipe, dir folder) (s settings) {
	r := order.Recipe
	s = settings{
		Frames:             unless(r.Frames, base.Frames),
		Window:             unless(r.Window, base.Window),
		Overlap:            unless(r.Overlap, base.Overlap),
		Preset:             order.Preset,
		VDN:                dir.shorten(unless(r.VDN, base.VDN)),
		ReferenceImageSize: unless(r.ReferenceImageSize, base.ReferenceImageSize),
		Sampler:            unless(cmp.Or(r.Sampler, engine.Euler), cmp.Or(base.Sampler, engine.Euler)),
		Schedule:           unless(r.Schedule, base.Schedule),
		VideoShift:         unless(r.VideoShift, base.VideoShift),
		AudioShift:         unless(r.AudioShift, base.AudioShift),
	}
	if r.Speed == base.Speed {
		s.Preset = ""
	} else if s.Preset == "" {
		s.Speed = r.Speed
		if base.Speed != (presets.Speed{}) {
			s.Preset = "default" // so that the list's settings do not show through
		}
	}
	if !slices.Equal(r.LoRAs, base.LoRAs) {
		s.LoRAs = &[]lora{}
		for _, l := range r.LoRAs {
			*s.LoRAs = append(*s.LoRAs, lora{dir.shorten(l.Path), &l.Strength, l.Alpha, l.QKVOrder})
		}
	}
	return s
}

func unless[T comparable](value, usual T) (differing T) {
	if value != usual {
		return value
	}
	return differing
}

// shotOf returns the shot that asks for an order, leaving to the list what it shares with it.
func (l *List) shotOf(f file, name string, order session.Order, library presets.Library) (shot, error) {
	base, err := f.order(shot{}, l.dir(), library)
	if err != nil {
		return shot{}, err
	}
	r := order.Recipe.WithPaths(l.dir().shorten)
	l.dir().leaveLoRANames(base.Recipe.LoRAs)
	s := shot{Name: name, FirstFrame: r.FirstFrame, LastFrame: r.LastFrame, Loop: r.Loop}
	if r.Edit != (engine.Edit{}) {
		return shot{}, errors.New("a shot can be an edit only once that is made, and while its source is in the history: " +
			"add the finished take")
	}
	s.Control, s.ControlStart, s.ControlStrength = r.Control.Video, r.Control.Start, r.Control.Strength
	if f.Soundtrack == "" {
		s.Soundtrack = r.Soundtrack
	}
	if f.LipSync == "" {
		s.LipSync, s.LipSyncStart = r.LipSync, r.LipSyncStart
	}
	s.settings = settingsOf(order, base.Recipe, l.dir())
	if r.Extend != (session.Extension{}) {
		s.Frames = r.Frames
	}
	if r.Seed > math.MaxInt64 {
		return shot{}, fmt.Errorf("the seed %d is too large for a shot list: use %d, which gives the same clip",
			r.Seed, uint32(r.Seed))
	}
	if r.Seed != 0 {
		s.Seed = new(int64(r.Seed))
	}
	fit := cmp.Or(r.FirstFit, r.LastFit)
	for _, p := range r.Pins {
		s.Pins = append(s.Pins, pin{p.Frame, p.Path, p.Silent})
		fit = cmp.Or(fit, p.Fit)
	}
	s.Fit, s.Shift = unless(fit.Mode, session.Crop), fit.Shift

	who, shared := f.Character, len(base.Recipe.References)
	leading := order.Recipe.References[:min(shared, len(r.References))]
	if !slices.EqualFunc(base.Recipe.References, leading, l.sameReference) {
		who, shared = character{}, 0
		s.WithoutCharacter = true
	}
	s.References = writeReferences(r.References[shared:])
	s.Prompt = who.removeFields(r.Prompt)
	for _, text := range r.WindowPrompts {
		s.WindowPrompts = append(s.WindowPrompts, who.removeFields(text))
	}
	return s, nil
}

// sameReference goes by content, since a take's references are its own copies.
func (l *List) sameReference(a, b session.Reference) bool {
	of := func(ref session.Reference) (string, error) {
		ref.Type = ""
		return l.fingerprint(session.Recipe{References: []session.Reference{ref}})
	}
	first, err := of(a)
	second, _ := of(b)
	return err == nil && first == second
}
