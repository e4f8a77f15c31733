package engine

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/locate"
	"github.com/h3studio/h3studio/engine/internal/weights"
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

// FindModels lists the models in the given folders, in the Hugging Face cache, and where ComfyUI and
// mlx-serve usually keep theirs. It reads headers only.
func FindModels(folders ...string) (found []Found) {
	seen := map[string]bool{}
	for _, place := range slices.Concat(folders, locate.Cached(), locate.Usual()) {
		dir, err := filepath.Abs(hub.Resolve(place))
		if err != nil || seen[dir] {
			continue
		}
		seen[dir] = true
		for _, source := range sourcesIn(dir) {
			model := Found{Name: place, Source: source}
			if source.DiT != "" {
				model.Name += ": " + filepath.Base(source.DiT)
			}
			model.examine()
			found = append(found, model)
		}
	}
	return found
}

// sourcesIn has a source for each FL2VA DiT in a folder, or one if it has only Ref2VA's.
func sourcesIn(dir string) (sources []Source) {
	all, err := Source{Dir: dir}.sites()
	if err != nil {
		return nil
	}
	_, hasDiT := all[0].First(slices.Concat(fl2vaFolders, ref2vaFolders), "*.safetensors")
	for _, loose := range all[0].Loose() {
		if hasDiT = hasDiT || loose.Kind == weights.DiT; loose.Kind == weights.DiT && !loose.Ref2VA {
			sources = append(sources, Source{Dir: dir, DiT: loose.Folder.Name(loose.Names[0])})
		}
	}
	if hasDiT && len(sources) < 2 {
		return []Source{{Dir: dir}}
	}
	return sources
}

func (f *Found) examine() {
	m, err := openParts(f.Source)
	if f.Err = err; err != nil {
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
