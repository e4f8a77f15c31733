package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/h3studio/h3studio/engine/internal/locate"
	"github.com/h3studio/h3studio/engine/internal/weights"
	"github.com/h3studio/h3studio/internal/hub"
)

// A Source says where a model's files are.
type Source struct {
	// Dir is MiniMax's folder in either layout, a ComfyUI folder, an MLX package, or the Hub name of
	// a repository in the Hugging Face cache. If it is empty, FS holds the model.
	Dir string `json:"dir,omitempty"`
	FS  fs.FS  `json:"-"`
	// Each of these, unless empty, is a file or a folder that replaces one part. A DiT replaces both
	// partitions, unless its file is named for FL2VA.
	DiT         string `json:"dit,omitempty"`
	TextEncoder string `json:"text_encoder,omitempty"`
	VideoVAE    string `json:"video_vae,omitempty"`
	AudioVAE    string `json:"audio_vae,omitempty"`
	TAEH3       string `json:"taeh3,omitempty"`
	// QKVOrder is "per-head" or "slabs": how the DiT orders the rows of q, k and v, which no header
	// says. Unless it is given, shards are per head and a single file is slabs.
	QKVOrder string `json:"qkv_order,omitempty"`
}

// sites are where a model's parts may be. The first is its own, and the others fill its gaps.
type sites []locate.Site

var (
	fl2vaFolders  = []string{"FL2VA/transformer", "transformer"}
	ref2vaFolders = []string{"Ref2VA/transformer", "transformer_ref"}
)

// shared lists where a part that both partitions share may be.
func shared(original, diffusers string) []string {
	return []string{"FL2VA/" + original, diffusers, "Ref2VA/" + original, original}
}

func (s Source) sites() (sites, error) {
	dir := hub.Resolve(s.Dir)
	switch {
	case dir == "" && s.FS == nil:
		return nil, errors.New("no model was named: give its folder")
	case dir == "":
		return sites{locate.Embedded(s.FS)}, nil
	case !isFolder(dir):
		return nil, fmt.Errorf("%s is not a folder, nor a repository in the Hugging Face cache: name the model's folder, or run `h3studio pull`", dir)
	}
	// One partition's folder stands for the release that it is part of.
	if name := filepath.Base(dir); (name == "FL2VA" || name == "Ref2VA") && isFolder(filepath.Join(dir, "transformer")) {
		dir = filepath.Dir(filepath.Clean(dir))
	}
	all := sites{locate.OnDisk(dir)}
	// MiniMax's layouts are whole. Other repositories leave out the tokenizer, and often the VAEs.
	if _, official := all[0].First(slices.Concat(fl2vaFolders, ref2vaFolders), "config.json"); !official {
		for _, repo := range locate.Cached() {
			snapshot, _ := hub.Snapshot(repo)
			all = append(all, locate.OnDisk(snapshot))
		}
	}
	return all, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// first returns the first of the folders, at any site, that has a file.
func (s sites) first(folders []string, file string) (weights.Folder, bool) {
	for _, site := range s {
		if folder, found := site.First(folders, file); found {
			return folder, true
		}
	}
	return s[0].Sub(folders[0]), false
}

// A wanted part has a kind, and folders that MiniMax's layouts would keep it in.
type wanted struct {
	name    string
	kind    weights.Kind
	ref2va  bool
	folders []string
}

// find returns the part that replacement names, or else the first at any site. A folder with a config
// and no weights is the last resort, and enough for a plan.
func (s sites) find(want wanted, replacement string) (*part, error) {
	p := &part{name: want.name, kind: want.kind}
	p.folder, _ = s.first(want.folders, "config.json")
	p.files.Folder = p.folder
	if replacement != "" {
		return p, p.replace(replacement)
	}
	for _, site := range s {
		if folder, found := site.First(want.folders, "*.safetensors", "source/*.safetensors"); found && folder.Has("config.json") {
			p.files.Folder, p.folder = folder, folder
			return p, nil
		}
		for _, loose := range site.Loose() {
			if loose.Kind == want.kind && loose.Ref2VA == want.ref2va {
				p.files, p.measured, p.missing = loose.Files, loose.Fault == nil, loose.Fault
				return p, nil
			}
		}
	}
	if folder, found := s[0].First(want.folders, "config.json", "*.safetensors", "source/*.safetensors"); found {
		p.files.Folder, p.folder = folder, folder
	} else if want.ref2va {
		p.missing = fmt.Errorf("%s has no %s, which references need: `h3studio pull --ref2va` fetches a model with one", s[0].Path, want.name)
	} else {
		p.missing = fmt.Errorf("%s has no %s: run `h3studio pull`, or download it into %s", s[0].Path, want.name, strings.Join(want.folders[:min(2, len(want.folders))], " or "))
	}
	return p, nil
}

// findTAEH3 looks in the model's folder, beside it, and where pull keeps it.
func (s sites) findTAEH3(source Source) *part {
	const file = "taeh3.safetensors"
	p := &part{name: string(weights.TAEH3), kind: weights.TAEH3, files: locate.Files{Folder: s[0].Folder, Names: []string{file}}}
	if source.TAEH3 == "" && s[0].Has(file) {
		return p
	}
	paths := []string{filepath.Join(source.TAEH3, file), source.TAEH3}
	if source.TAEH3 == "" {
		paths = []string{filepath.Join(s[0].Path, "..", file), hub.TAEH3Path()}
		for _, loose := range s[0].Loose() {
			if loose.Kind == weights.TAEH3 {
				paths = append(paths, loose.Path())
			}
		}
	}
	for _, path := range paths {
		if files, err := locate.At(path); err == nil {
			p.files = files
			return p
		}
	}
	if p.missing = p.replace(source.TAEH3); source.TAEH3 == "" {
		p.missing = fmt.Errorf("previews need %s, from github.com/madebyollin/taehv: run `h3studio pull`, put it in %s, or name it with --taeh3", file, s[0].Path)
	}
	return p
}
