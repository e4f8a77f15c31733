package tui

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

// A control is one value of the desk as text, for the settings pane and the ! commands.
type control struct {
	key, label, help string
	// live controls can change a take that has begun.
	live bool
	get  func(*desk) string
	set  func(*desk, string) error
	// step moves to the next usual value, or the one before.
	step func(d *desk, by int) error
	// aside says what the value comes to.
	aside func(*desk) string
}

var allControls = slices.Concat(
	[]control{presetControl(), canvasControl(), lengthControl(), seedControl()},
	speedControls(), []control{windowControl(), overlapControl()}, draftControls(),
)

// describe gives a value with its aside.
func (c control) describe(d *desk) string {
	if c.aside == nil {
		return c.get(d)
	}
	return dotted(c.get(d), c.aside(d))
}

// toggles reports whether a control is a switch.
func (c control) toggles() bool { return c.set(&desk{}, "on") == nil }

// among makes a control step through choices. From a value that is not one of them, the next is
// the nearest by the number that it starts with.
func (c control) among(choices func(*desk) []string) control {
	c.step = func(d *desk, by int) error {
		values, now := choices(d), c.get(d)
		i := slices.Index(values, now)
		if i < 0 {
			i = len(values) - len(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return leadingNumber(v) <= leadingNumber(now) }))
			by = min(by, 0)
		}
		return c.set(d, values[max(0, min(i+by, len(values)-1))])
	}
	return c
}

func leadingNumber(text string) (n int) {
	_, _ = fmt.Sscanf(text, "%d", &n) // a word counts as zero
	return n
}

func presetControl() control {
	return control{
		key: "preset", label: "Preset", help: "A named set of speed settings, from the quickest to the most faithful.", live: true,
		get: func(d *desk) string {
			if name := d.presetOf(d.Recipe.Speed); name != "" {
				return name
			}
			return "custom"
		},
		set: func(d *desk, name string) error {
			preset, err := d.library.Find(name)
			if err == nil {
				d.usePreset(name, preset.Speed)
			}
			return err
		},
		aside: func(d *desk) string { return when(len(d.Recipe.Changes) > 0, "changes mid-run") },
	}.among(func(d *desk) (names []string) {
		for _, preset := range d.library {
			names = append(names, preset.Name)
		}
		return names
	})
}

func canvasControl() control {
	return control{
		key: "size", label: "Canvas", help: "Width x height, in multiples of 32. Another canvas is another take.",
		get: func(d *desk) string { return fmt.Sprintf("%dx%d", d.width(), d.height()) },
		set: func(d *desk, text string) error {
			across, down, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(text), "×", "x"), "x")
			width, _ := strconv.Atoi(strings.TrimSpace(across)) // a non-number reads as zero
			height, _ := strconv.Atoi(strings.TrimSpace(down))
			if min(width, height) < 32 || width%32 != 0 || height%32 != 0 {
				return fmt.Errorf("the canvas is %q, but must be two multiples of 32, such as 864x480", text)
			}
			d.Recipe.Width, d.Recipe.Height = width, height
			return nil
		},
	}.among(func(d *desk) []string {
		if d.about.Demo {
			return strings.Fields("192x320 256x256 320x192 448x256")
		}
		sizes := strings.Fields("256x256 480x864 512x288 512x512 640x480 768x768 768x1024 768x1344 864x480 1024x576 1024x768 1344x768")
		sizes = append(sizes, fmt.Sprintf("%dx%d", d.about.Width, d.about.Height))
		slices.SortStableFunc(sizes, func(a, b string) int { return leadingNumber(a) - leadingNumber(b) })
		return slices.Compact(sizes)
	})
}

func lengthControl() control {
	return control{
		key: "seconds", label: "Length", help: "Seconds, or frames as in 124f. Past 15 s, a clip is made in windows.",
		get: func(d *desk) string { return fmt.Sprintf("%.2f s", clipSeconds(d.frames())) },
		set: func(d *desk, text string) error {
			if frames, err := strconv.Atoi(strings.TrimSuffix(text, "f")); err == nil && strings.HasSuffix(text, "f") {
				return d.setFrames(frames)
			}
			seconds, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "s")), 64)
			if err != nil || math.IsNaN(seconds) {
				return fmt.Errorf("the length is %q, but must be seconds such as 5, or frames such as 124f", text)
			}
			return d.setFrames(session.FramesFor(max(0, min(seconds, 1e6))))
		},
		step: func(d *desk, by int) error {
			return d.setFrames(max(min(shortest, d.frames()), d.frames()+by*stride))
		},
		aside: func(d *desk) string { return when(d.extends(), "+") + count(d.frames(), "frame") },
	}
}

func seedControl() control {
	return control{
		key: "seed", label: "Seed", help: "A number, or random for a new one with every take.",
		get: func(d *desk) string { return strconv.FormatUint(d.Recipe.Seed, 10) },
		set: func(d *desk, text string) error {
			if strings.EqualFold(text, "random") || text == "-1" {
				d.randomSeed = true
				d.rollSeed()
				return nil
			}
			seed, err := strconv.ParseUint(text, 10, 64)
			if err != nil {
				return fmt.Errorf("the seed is %q, but must be a whole number or random", text)
			}
			d.Recipe.Seed, d.randomSeed = seed, false
			return nil
		},
		step: func(d *desk, by int) error {
			if d.randomSeed = false; d.Recipe.Seed > 0 || by > 0 {
				d.Recipe.Seed += uint64(by)
			}
			return nil
		},
		aside: func(d *desk) string { return when(d.randomSeed, "random") },
	}
}

func speedControls() []control {
	var controls []control
	for _, setting := range presets.Settings() {
		controls = append(controls, control{
			key: setting.Key, label: setting.Label, help: setting.Help, live: setting.Live,
			get: func(d *desk) string {
				speed := d.Recipe.Speed
				speed.Steps = d.steps()
				return setting.Get(speed)
			},
			set: func(d *desk, text string) error {
				err := setting.Set(&d.Recipe.Speed, text)
				if err == nil {
					d.Recipe.Changes = nil // those of a reopened take would override it
				}
				return err
			},
			aside: func(d *desk) string {
				return when(setting.Key == "steps" && d.plan.Passes > 0 && d.plan.Passes < d.plan.Steps, count(d.plan.Passes, "pass"))
			},
		}.among(func(d *desk) []string {
			if setting.Key == "render-size" {
				return slices.Concat(setting.Choices, smallerCanvases(d.width(), d.height()))
			}
			return setting.Choices
		}))
	}
	return controls
}

// smallerCanvases lists the legal canvases of exactly the same shape, largest first.
func smallerCanvases(width, height int) []string {
	var sizes []string
	for w := width - 32; w >= 32; w -= 32 {
		if w*height%(32*width) == 0 {
			sizes = append(sizes, fmt.Sprintf("%dx%d", w, w*height/width))
		}
	}
	return sizes
}

func draftControls() []control {
	number := func(c control, get func(*desk) int, field func(*desk) *int, least int, most func(*desk) int) control {
		c.get = func(d *desk) string { return strconv.Itoa(get(d)) }
		c.set = func(d *desk, text string) error {
			n, err := strconv.Atoi(text)
			if err != nil || n < least || n > most(d) {
				return fmt.Errorf("%s is %q, but must be a whole number from %d to %d", c.key, text, least, most(d))
			}
			*field(d) = n
			return nil
		}
		c.step = func(d *desk, by int) error { return c.set(d, strconv.Itoa(max(least, min(get(d)+by, most(d))))) }
		return c
	}
	return []control{
		number(control{
			key: "pause-after", label: "Draft steps", help: "A draft is the final take, paused after this many steps.",
			aside: func(d *desk) string {
				return when(d.plan.Steps > 0, "about "+roughly(d.plan.SecondsUntil(d.draftSteps())))
			},
		}, (*desk).draftSteps, func(d *desk) *int { return &d.PauseAfter }, 1, func(d *desk) int { return d.steps() - 1 }),
		number(control{key: "seeds", label: "Hunt seeds", help: "How many seeds a seed hunt drafts."},
			(*desk).huntSeeds, func(d *desk) *int { return &d.Seeds }, 2, func(*desk) int { return 9 }),
	}
}
