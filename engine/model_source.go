package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/h3studio/h3studio/engine/internal/locate"
	"github.com/h3studio/h3studio/engine/internal/weights"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/hub"
)

// A Source says where a model's files are.
type Source struct {
	// Dir is MiniMax's folder in either layout, a ComfyUI or Wan2GP folder, an MLX package, or the Hub
	// name of a repository in the Hugging Face cache. If it is empty, FS holds the model.
	Dir string `json:"dir,omitempty"`
	FS  fs.FS  `json:"-"`
	// Each of these, unless empty, is a file or a folder that replaces one part. A DiT replaces both
	// partitions, unless its file is named for FL2VA or is FastH3's.
	DiT         string `json:"dit,omitempty"`
	TextEncoder string `json:"text_encoder,omitempty"`
	VideoVAE    string `json:"video_vae,omitempty"`
	AudioVAE    string `json:"audio_vae,omitempty"`
	TAEH3       string `json:"taeh3,omitempty"`
	// ControlNet, unless empty, is the file that recipes with a Control use, in place of one that is found.
	ControlNet string `json:"controlnet,omitempty"`
	// ClipProj has a small Qwen3-VL and a projection stand in for the text encoder, as they do unasked if that is
	// absent. Naming either of them, as TextEncoder or TextProjection, implies it.
	ClipProj       bool   `json:"clipproj,omitempty"`
	TextProjection string `json:"text_projection,omitempty"`
	// QKVOrder is "per-head" or "slabs": how the DiT orders the rows of q, k and v, which no header
	// says. Unless it is given, shards and Wan2GP's unquantised files are per head, and other files are slabs.
	QKVOrder string `json:"qkv_order,omitempty"`
	// DigestDir, unless empty, is a folder in which the digests of large files are remembered between processes.
	DigestDir string `json:"-"`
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
	case !disk.IsFolder(dir):
		return nil, fmt.Errorf("%s is not a folder, nor a repository in the Hugging Face cache: "+
			"name the model's folder, or run `h3studio pull`", dir)
	}
	// One partition's folder stands for the release that it is part of.
	name := filepath.Base(dir)
	if (name == "FL2VA" || name == "Ref2VA") && disk.IsFolder(filepath.Join(dir, "transformer")) {
		dir = filepath.Dir(filepath.Clean(dir))
	}
	own, err := locate.Named(dir)
	if err != nil {
		return nil, err
	}
	all := sites{own}
	// MiniMax's layouts are whole. Other repositories leave out the tokenizer, and often the VAEs.
	if _, official := own.First(slices.Concat(fl2vaFolders, ref2vaFolders), "config.json"); !official {
		all = append(all, locate.CachedSites()...)
	}
	return all, nil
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
