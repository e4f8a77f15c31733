package disk

import (
	"os"
	"path/filepath"
	"time"
)

// DropStale removes the entries of a folder that have not changed for that long. What cannot be
// removed is left for the next time.
func DropStale(dir string, life time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
