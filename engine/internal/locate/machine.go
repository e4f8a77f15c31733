package locate

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/h3studio/h3studio/internal/hub"
)

// h3Repo matches the repositories that may hold a part of H3. Opening every file of every other model
// in the cache would take too long.
var h3Repo = regexp.MustCompile(`(?i)minimax.?h3|^mlx-community/Qwen3-VL-32B-Instruct`)

// Cached lists the Hub names of H3's repositories in the Hugging Face cache.
func Cached() (repos []string) {
	for _, repo := range hub.CachedRepos() {
		if h3Repo.MatchString(repo) {
			repos = append(repos, repo)
		}
	}
	return repos
}

// Usual lists the folders that ComfyUI and mlx-serve install into. They need not exist.
func Usual() (folders []string) {
	if comfy := os.Getenv("COMFYUI_PATH"); comfy != "" {
		folders = append(folders, comfy)
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, parent := range []string{".", "comfy", "Documents"} {
			folders = append(folders, filepath.Join(home, parent, "ComfyUI"))
		}
		packages, _ := filepath.Glob(filepath.Join(home, ".mlx-serve", "models", "*", "*H3*")) // none, if the home's name is no pattern
		folders = append(folders, packages...)
	}
	return folders
}
