package session

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/h3studio/h3studio/internal/disk"
)

// Samples returns the paths of the pictures that the model offers to try. They are copies in the
// cache, since a recipe names files and the demo's are inside the program.
func (l *Local) Samples() ([]string, error) {
	var paths []string
	for _, name := range l.model.About().Pictures {
		data, err := l.model.Picture(name)
		if err != nil {
			return paths, err
		}
		sum := sha256.Sum256(data)
		copied := filepath.Join(l.options.Home.Cache, "samples", fmt.Sprintf("%x", sum[:4]), path.Base(name))
		if _, err := os.Stat(copied); err != nil {
			if err := disk.WriteFile(copied, data); err != nil {
				return paths, err
			}
		}
		paths = append(paths, copied)
	}
	return paths, nil
}
