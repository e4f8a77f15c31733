package library

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// wheelFolders is where pip's nvidia-* wheels put libraries, within a site-packages folder.
const wheelFolders = "nvidia/*/lib"

// folders yields the places to search, in order. The first is "", which leaves it to the loader.
func folders(yield func(string) bool) {
	matches := func(root, pattern string) bool {
		if root == "" {
			return true
		}
		found, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, folder := range found {
			if !yield(folder) {
				return false
			}
		}
		return true
	}
	if !yield("") {
		return
	}
	const installed = "lib/python3*/site-packages/" + wheelFolders
	for _, place := range [][2]string{
		{os.Getenv("CUDA_HOME"), "lib64"},
		{os.Getenv("CUDA_HOME"), "lib"},
		{"/usr/local/cuda", "lib64"},
		{os.Getenv("CONDA_PREFIX"), "lib"},
		{os.Getenv("VIRTUAL_ENV"), installed},
		{os.Getenv("CONDA_PREFIX"), installed},
		{os.Getenv("HOME"), ".local/" + installed},
	} {
		if !matches(place[0], place[1]) {
			return
		}
	}
	for _, root := range pythonPath() {
		if !matches(root, wheelFolders) {
			return
		}
	}
}

// pythonPath is where the python3 on PATH looks for packages.
var pythonPath = sync.OnceValue(func() []string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "python3", "-c", `import sys; print(*sys.path, sep="\n")`).Output()
	return strings.Split(string(output), "\n")
})
