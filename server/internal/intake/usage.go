package intake

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/h3studio/h3studio/internal/disk"
)

// settleTime outlasts the coarsest clock of a file system, within whose tick a change would not show.
const settleTime = 3 * time.Second

// A ledger remembers the sizes of folders whose files are replaced whole, which changes the folder's
// time. A long history then costs one look at each folder, and none at its files.
type ledger struct {
	mu    sync.Mutex
	known map[string]measure
}

type measure struct {
	modified time.Time
	bytes    int64
}

// total returns the bytes of all that those folders hold.
func (l *ledger) total(parents ...string) (bytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	settled, still := time.Now().Add(-settleTime), make(map[string]measure, len(l.known))
	for _, parent := range parents {
		entries, _ := os.ReadDir(parent) // what cannot be seen counts for nothing
		for _, entry := range entries {
			info, err := entry.Info()
			if err != nil {
				continue
			}
			path := filepath.Join(parent, entry.Name())
			m := l.known[path]
			if !m.modified.Equal(info.ModTime()) {
				m = measure{info.ModTime(), new(disk.Tally).Add(path)}
			}
			if bytes += m.bytes; m.modified.Before(settled) {
				still[path] = m
			}
		}
	}
	l.known = still
	return bytes
}

// DiskUsed returns the bytes of takes, comparisons and uploads.
func (in *Intake) DiskUsed() int64 {
	kept := in.sizes.total(filepath.Join(in.data, "takes"), filepath.Join(in.data, "comparisons"), in.Folder("videos"))
	return kept + new(disk.Tally).Add(in.uploads+"/")
}
