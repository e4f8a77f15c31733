package engine

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/locate"
	"github.com/h3studio/h3studio/engine/internal/weights"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/hub"
)

// Found is a model on this machine.
type Found struct {
	// Name is the Hub name or the folder, with the DiT's file if there are several to choose from.
	Name   string
	Source Source
	// Parts say what was found and what is missing. There are none if the model does not open at all.
	Parts []Part
	// WeightBytes is as in a Plan.
	WeightBytes int64
	// Err is the first reason that it cannot make a clip from a prompt.
	Err error
}

// FindModels lists the models in the given folders, in the Hugging Face cache, and where ComfyUI, Wan2GP and
// mlx-serve usually keep theirs. It reads headers only.
func FindModels(folders ...string) (found []Found) {
	seen := map[string]bool{}
	for _, place := range slices.Concat(folders, locate.Cached(), locate.Usual()) {
		dir, err := filepath.Abs(hub.Resolve(place))
		if err == nil && !seen[dir] && hasDiT(dir) {
			found = append(found, modelsIn(place, dir)...)
		}
		seen[dir] = true
	}
	return found
}

func hasDiT(dir string) bool {
	all, err := Source{Dir: dir}.sites()
	if err != nil {
		return disk.IsFolder(dir) // the list then shows the error
	}
	_, official := all[0].First(slices.Concat(fl2vaFolders, ref2vaFolders), "*.safetensors")
	isDiT := func(c locate.Candidate) bool { return c.Kind == weights.DiT }
	return official || slices.ContainsFunc(all[0].Candidates(), isDiT)
}

// modelsIn returns the model that a folder stands for, and then one for each FL2VA DiT that it passes over.
func modelsIn(name, dir string) []Found {
	models := []Found{{Name: name, Source: Source{Dir: dir}}}
	models[0].examine()
	for _, part := range models[0].Parts {
		if part.Name != "FL2VA DiT" || part.Optional || len(part.PassedOver) == 0 {
			continue
		}
		models[0].Name += ": " + filepath.Base(part.Path)
		for _, other := range part.PassedOver {
			model := Found{Name: name + ": " + filepath.Base(other.Path), Source: Source{Dir: dir, DiT: other.Path}}
			model.examine()
			models = append(models, model)
		}
	}
	return models
}

func (f *Found) examine() {
	m, err := openParts(f.Source)
	if err != nil {
		f.Err = err
		return
	}
	defer func() { _ = m.Close() }() // it was only read
	f.Parts, f.WeightBytes = m.inventory(m.noTokenizer), m.fl2va.weightBytes()
	for _, part := range f.Parts {
		if !part.Optional {
			f.Err = cmp.Or(f.Err, part.Err)
		}
	}
}
