package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/lora"
	"github.com/h3studio/h3studio/engine/internal/sampler"
	"github.com/h3studio/h3studio/internal/hub"
)

// unknownTurboSteps suits a few-step LoRA that is not known by name.
const unknownTurboSteps = 4

// turboRepos publish the known turbo LoRAs.
var turboRepos = []string{"larryvrh/MiniMax-H3-Turbo-Lora", "lightx2v/Minimax-h3-Turbo"}

// turboOf returns what the recipe's turbo LoRA was trained for. If the recipe asks for one and
// names none, it gains one from this machine.
func (m *Model) turboOf(r *Recipe) (lora.Turbo, error) {
	turbo, err := r.knownTurbo()
	if err != nil || turbo.Steps > 0 || !r.Turbo {
		return turbo, err
	}
	for _, path := range m.LoRAs() {
		if known := lora.Recognise(path); known.Steps > 0 && cmp.Or(known.Partition, "FL2VA") == r.partitionName() {
			r.LoRAs = append(slices.Clip(r.LoRAs), LoRA{Path: path, Strength: 1})
			return known, nil
		}
	}
	if len(r.LoRAs) > 0 {
		return lora.Turbo{Steps: unknownTurboSteps}, nil
	}
	if m.defaults.Demo {
		return turbo, errors.New("there is no turbo LoRA for the demo model: try the draft preset")
	}
	return turbo, fmt.Errorf("turbo needs a turbo LoRA for the %s DiT: name one with --lora, or put one from %s or %s in a folder named loras beside the model's",
		r.partitionName(), turboRepos[0], turboRepos[1])
}

// LoRAs lists the files in a folder named loras near the model, and the known turbo LoRAs beside it
// or in the Hugging Face cache. It does not open them.
func (m *Model) LoRAs() (paths []string) {
	if m.defaults.Demo {
		return nil
	}
	var folders []string
	for _, up := range []string{"..", "../.."} {
		folders = append(folders, filepath.Join(m.fl2va.path(), up), filepath.Join(m.fl2va.path(), up, "loras"))
	}
	for _, repo := range turboRepos {
		if folder, cached := hub.Snapshot(repo); cached {
			folders = append(folders, folder)
		}
	}
	for _, folder := range folders {
		names, _ := fs.Glob(os.DirFS(folder), "*.safetensors") // only a malformed pattern is an error
		for _, name := range names {
			if filepath.Base(folder) == "loras" || lora.Recognise(name).Steps > 0 {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
	}
	return paths
}

func (r Recipe) knownTurbo() (turbo lora.Turbo, err error) {
	for _, l := range r.LoRAs {
		switch known := lora.Recognise(l.Path); {
		case known.Steps == 0:
		case turbo.Steps > 0:
			return turbo, fmt.Errorf("%s is a second turbo LoRA, and they do not add up: keep one", l.Path)
		case known.Partition != "" && known.Partition != r.partitionName():
			return turbo, fmt.Errorf("%s was trained on the %s DiT, and this recipe runs on %s: use the turbo LoRA made for that one", l.Path, known.Partition, r.partitionName())
		default:
			turbo = known
		}
	}
	return turbo, nil
}

// checkDistilled refuses to skip passes that a turbo LoRA has already made few.
func (r Recipe) checkDistilled(turbo lora.Turbo) error {
	for _, speed := range r.speeds() {
		if skipping := speed.Skipping(); turbo.Steps > 0 && len(skipping) > 0 {
			return fmt.Errorf("%s cannot be combined with a turbo LoRA, which needs each of its few passes: turn it off", skipping[0])
		}
	}
	return nil
}

func (r Recipe) partitionName() string {
	if len(r.References) > 0 {
		return "Ref2VA"
	}
	return "FL2VA"
}

// shiftsFor returns the recipe's own, or else its turbo LoRA's, or else the model's.
func (m *Model) shiftsFor(r Recipe, turbo lora.Turbo) (sampler.Shifts, error) {
	shifts := sampler.Shifts{Video: cmp.Or(r.VideoShift, turbo.VideoShift, m.shifts.Video), Audio: cmp.Or(r.AudioShift, m.shifts.Audio)}
	if !(min(shifts.Video, shifts.Audio) >= 0.1 && max(shifts.Video, shifts.Audio) <= 100) {
		return shifts, fmt.Errorf("the schedule's shifts are %g and %g, but must be from 0.1 to 100", shifts.Video, shifts.Audio)
	}
	return shifts, nil
}
