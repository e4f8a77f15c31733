// Package hub reads and fills the Hugging Face cache, in the layout that huggingface_hub uses.
package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/h3studio/h3studio/internal/disk"
)

var (
	repoName   = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// Snapshot is the cached folder of a repository's main branch. It may hold only some of its files.
func Snapshot(repo string) (dir string, ok bool) {
	cache := CacheDir()
	if cache == "" || !repoName.MatchString(repo) {
		return "", false
	}
	root := filepath.Join(cache, folderOf(repo))
	ref, _ := os.ReadFile(filepath.Join(root, "refs", "main")) // without one there is no commit
	commit := strings.TrimSpace(string(ref))
	if !commitHash.MatchString(commit) {
		return "", false
	}
	dir = filepath.Join(root, "snapshots", commit)
	if !disk.IsFolder(dir) {
		return "", false
	}
	return dir, true
}

// CachedRepos names, as ORG/NAME, every model that has a Snapshot.
func CachedRepos() []string {
	entries, _ := os.ReadDir(CacheDir()) // no cache, no models
	var repos []string
	for _, entry := range entries {
		name, isModel := strings.CutPrefix(entry.Name(), "models--")
		repo := strings.Replace(name, "--", "/", 1)
		if _, ok := Snapshot(repo); isModel && ok {
			repos = append(repos, repo)
		}
	}
	return repos
}

// CacheDir is the Hugging Face cache. It is empty without a home folder.
func CacheDir() string {
	return cmp.Or(pathFrom("HF_HUB_CACHE"), pathFrom("HUGGINGFACE_HUB_CACHE"), inHome("hub"))
}

func folderOf(repo string) string { return "models--" + strings.ReplaceAll(repo, "/", "--") }

// inHome is a path in Hugging Face's folder, which is under ~/.cache on macOS too.
func inHome(name string) string {
	if home := pathFrom("HF_HOME"); home != "" {
		return filepath.Join(home, name)
	}
	if cache := pathFrom("XDG_CACHE_HOME"); cache != "" {
		return filepath.Join(cache, "huggingface", name)
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".cache", "huggingface", name)
	}
	return ""
}

// pathFrom reads a variable as huggingface_hub does, expanding ~ and the variables that are set.
func pathFrom(variable string) string {
	path := os.Expand(os.Getenv(variable), func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) })
	home, err := os.UserHomeDir()
	if err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return home + path[1:]
	}
	return path
}

// Resolve returns the folder of a Hub name that is in the cache, and any other path as it is.
func Resolve(path string) string {
	if _, err := os.Stat(path); err != nil {
		if snapshot, cached := Snapshot(path); cached {
			return snapshot
		}
	}
	return path
}
