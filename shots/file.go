package shots

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/userfile"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

// version is that of the shot lists and characters written today. A file with none is read as 1.
const version = 1

// maxSeconds keeps a time from overflowing as a number of frames.
const maxSeconds = math.MaxInt32

// A file is a shot list as it is written.
type file struct {
	Version    int    `toml:"version"`
	Width      int    `toml:"width,omitempty"`
	Height     int    `toml:"height,omitempty"`
	Soundtrack string `toml:"soundtrack,omitempty"`
	LipSync    string `toml:"lip_sync,omitempty"`
	settings
	Character character `toml:"character,omitempty"`
	Shots     []shot    `toml:"shot,omitempty"`
}

// settings may be given for the whole list, and again for a shot.
type settings struct {
	Seconds float64 `toml:"seconds,omitempty"`
	Frames  int     `toml:"frames,omitempty"`
	Window  int     `toml:"window,omitempty"`
	Overlap int     `toml:"overlap,omitempty"`
	Seed    *int64  `toml:"seed,omitempty"`
	Preset  string  `toml:"preset,omitempty"`
	presets.Speed
	LoRAs              *[]lora `toml:"loras,omitempty,inline"`
	VDN                string  `toml:"vdn,omitempty"`
	ReferenceImageSize string  `toml:"reference_image_size,omitempty"`

	Sampler    engine.Sampler   `toml:"sampler,omitempty"`
	Schedule   engine.Scheduler `toml:"schedule,omitempty"`
	VideoShift float32          `toml:"video_shift,omitempty"`
	AudioShift float32          `toml:"audio_shift,omitempty"`
}

type shot struct {
	Name      string `toml:"name"`
	Continues bool   `toml:"continues,omitempty"`
	settings
	In               float64         `toml:"in,omitempty"`
	Out              float64         `toml:"out,omitempty"`
	WithoutCharacter bool            `toml:"without_character,omitempty"`
	References       []reference     `toml:"references,omitempty,inline,multiline"`
	FirstFrame       string          `toml:"first_frame,omitempty"`
	LastFrame        string          `toml:"last_frame,omitempty"`
	Pins             []pin           `toml:"pins,omitempty,inline,multiline"`
	Fit              session.FitMode `toml:"fit,omitempty"`
	Shift            float64         `toml:"shift,omitempty"`
	Soundtrack       string          `toml:"own_soundtrack,omitempty"`
	LipSync          string          `toml:"lip_sync,omitempty"`
	LipSyncStart     float64         `toml:"lip_sync_start,omitempty"`
	Control          string          `toml:"control,omitempty"`
	ControlStart     float64         `toml:"control_start,omitempty"`
	ControlStrength  float64         `toml:"control_strength,omitempty"`
	Loop             bool            `toml:"loop,omitempty"`
	Prompt           string          `toml:"prompt,multiline"`
	WindowPrompts    []string        `toml:"window_prompts,omitempty,multiline"`
}

type reference struct {
	Path    string       `toml:"path"`
	Type    session.Kind `toml:"type,omitempty"`
	Silent  bool         `toml:"silent,omitempty"`
	Audio   string       `toml:"audio,omitempty"`
	Start   float64      `toml:"start,omitempty"`
	Seconds float64      `toml:"seconds,omitempty"`
}

type pin struct {
	Frame  int    `toml:"frame"`
	Path   string `toml:"path"`
	Silent bool   `toml:"silent,omitempty"`
}

type lora struct {
	Path     string   `toml:"path"`
	Strength *float64 `toml:"strength,omitempty"`
	Alpha    float64  `toml:"alpha,omitempty"`
	QKVOrder string   `toml:"qkv_order,omitempty"`
}

// knownKeys has the keys of the inline tables too, for hints.
type knownKeys struct {
	file
	reference
	Frame    int     `toml:"frame"`
	Strength float64 `toml:"strength"`
	QKVOrder string  `toml:"qkv_order"`
}

func readFile(path string) (text string, f file, err error) {
	if text, err = userfile.ReadText(path); err != nil {
		return "", f, err
	}
	if f, err = parse(text); err != nil {
		return "", f, fmt.Errorf("%s: %w", path, err)
	}
	return text, f, nil
}

func parse(text string) (f file, err error) {
	if err := userfile.DecodeTOML[knownKeys]([]byte(text), &f); err != nil {
		return f, err
	}
	if err := errors.Join(f.check(), checkReferences(f.Character.References)); err != nil {
		return f, err
	}
	named := map[string]bool{}
	for i, s := range f.Shots {
		err := s.check()
		switch {
		case named[s.Name]:
			err = fmt.Errorf("an earlier shot is named %q too: give each a name of its own", s.Name)
		case i == 0 && s.Continues:
			err = errors.New("the first shot has no shot before it to continue: remove `continues`")
		}
		named[s.Name] = true
		if err != nil {
			return f, fmt.Errorf("%sshot %d: %w", lineOfShot(text, i), i+1, err)
		}
	}
	return f, nil
}

func (s shot) check() error {
	switch {
	case strings.TrimSpace(s.Name) == "":
		return errors.New(`it needs a name, by which its takes are kept: add a line such as name = "opening"`)
	case strings.ContainsFunc(s.Name, unicode.IsControl):
		return fmt.Errorf("the name %q must be plain text on one line", s.Name)
	case strings.TrimSpace(s.Prompt) == "":
		return errors.New(`it needs a prompt: add a line such as prompt = "A fox trots through snow"`)
	case s.Continues && s.FirstFrame != "":
		return errors.New("it starts from the shot before, so it cannot have a first frame: " +
			"remove `continues` or `first_frame`")
	case !(s.In >= 0 && s.In < maxSeconds && (s.Out == 0 || s.Out < maxSeconds && FrameAt(s.Out) > FrameAt(s.In))):
		return fmt.Errorf("the trim from %g to %g s holds no frame: give `in` from 0 up, and `out` above it", s.In, s.Out)
	case !(math.Abs(s.Shift) <= 1):
		return fmt.Errorf("shift is %g, but must be from -1 to 1", s.Shift)
	}
	for _, p := range s.Pins {
		if p.Path == "" {
			return fmt.Errorf(`the pin on frame %d needs a file, as in { frame = 24, path = "pose.png" }`, p.Frame)
		}
	}
	return errors.Join(s.settings.check(), checkReferences(s.References))
}

func (s settings) check() error {
	switch {
	case s.Seconds != 0 && s.Frames != 0:
		return errors.New("the length is given twice: keep `seconds` or `frames`")
	case s.Seconds != 0 && !(s.Seconds >= 1.0/session.FPS && s.Seconds < maxSeconds):
		return fmt.Errorf("seconds is %g, but must be a length such as 5", s.Seconds)
	}
	return nil
}

func checkReferences(references []reference) error {
	for i, ref := range references {
		if ref.Path == "" {
			return fmt.Errorf(`reference %d needs a file, as in { path = "face.png" }`, i+1)
		}
	}
	return nil
}
