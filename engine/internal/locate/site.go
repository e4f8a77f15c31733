package locate

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/h3studio/h3studio/engine/internal/weights"
)

// A Site is a folder that holds a model, or some of one.
type Site struct {
	weights.Folder
	// Loose lists the files in it that were recognised by their headers, or have a fault; the best first.
	Loose func() []Loose
}

// Loose files are those of a network that does not lie where MiniMax puts it.
type Loose struct {
	Files
	Kind weights.Kind
	// Ref2VA is what a DiT's name or package says of it, since no header does.
	Ref2VA bool
	Fault  error
	bytes  int64
}

// OnDisk returns the site at a path. It is searched when first asked.
func OnDisk(dir string) Site {
	root := weights.OnDisk(dir)
	return Site{root, sync.OnceValue(func() []Loose { return search(root) })}
}

// Embedded returns a site that has nothing but MiniMax's folders.
func Embedded(files fs.FS) Site {
	return Site{weights.Folder{FS: files, Path: "the embedded model"}, func() []Loose { return nil }}
}

// First returns the first of the site's folders in which a file matches any of the patterns.
func (s Site) First(folders []string, patterns ...string) (weights.Folder, bool) {
	for _, name := range folders {
		if folder := s.Sub(name); slices.ContainsFunc(patterns, folder.Has) {
			return folder, true
		}
	}
	return s.Sub(folders[0]), false
}

// comfyFolders are where ComfyUI, and the repositories made for it, keep each kind of network.
var comfyFolders = []string{"diffusion_models", "unet", "text_encoders", "clip", "vae", "vae_approx"}

var namesH3 = regexp.MustCompile(`(?i)h3`)

func search(root weights.Folder) (found []Loose) {
	for _, name := range searched(root) {
		folder := root.Sub(name)
		networks := networksIn(folder)
		for _, whole := range slices.Sorted(maps.Keys(networks)) {
			l := Loose{Files: Files{folder, networks[whole]}}
			if l.Kind, l.bytes, l.Fault = weights.Inspect(folder, l.Names...); l.Kind != "" || l.Fault != nil {
				l.Ref2VA = l.Kind == weights.DiT && isRef2VA(folder, path.Join(name, whole))
				found = append(found, l)
			}
		}
	}
	// Another Qwen has the same shapes as H3's, so the name counts before the size.
	rank := func(l Loose) (rank int) {
		if l.Fault != nil {
			rank += 2
		}
		if !namesH3.MatchString(l.Names[0]) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(found, func(a, b Loose) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(b.bytes, a.bytes)) })
	return found
}

// searched lists the root, ComfyUI's folders in it or in its models, and those one level below them.
func searched(root weights.Folder) []string {
	folders := []string{"."}
	for _, parent := range []string{".", "models"} {
		for _, name := range comfyFolders {
			below, _ := fs.Glob(root.FS, path.Join(parent, name, "[^.]*")) // only a malformed pattern is an error
			folders = append(append(folders, path.Join(parent, name)), slices.DeleteFunc(below, weightsFile.MatchString)...)
		}
	}
	return folders
}

// isRef2VA goes by a DiT's name, then by its MLX package's config, then by its folder's name.
func isRef2VA(folder weights.Folder, name string) bool {
	var config struct{ Partition string }
	_ = folder.ReadJSON("config.json", &config) // most folders have none
	return cmp.Or(Partition(name), Partition(config.Partition), Partition(filepath.Base(folder.Path))) == "Ref2VA"
}

// Partition returns FL2VA or Ref2VA if a name mentions one of them.
func Partition(name string) string {
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "ref2v"):
		return "Ref2VA"
	case strings.Contains(name, "fl2v"):
		return "FL2VA"
	}
	return ""
}
