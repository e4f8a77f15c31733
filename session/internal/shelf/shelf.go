// Package shelf keeps numbered folders of plain files that several processes can share.
package shelf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/h3studio/h3studio/internal/disk"
)

// ErrBusy means that a folder is locked.
var ErrBusy = errors.New("another h3studio is working on it")

// A Shelf is the absolute path of a folder of numbered folders.
type Shelf string

// lastFile holds the last number given out, so that a deleted folder's is never used again.
const lastFile = "last-id"

// Add makes the next folder.
func (s Shelf) Add() (Folder, error) {
	if err := os.MkdirAll(string(s), 0o755); err != nil {
		return "", err
	}
	counter := filepath.Join(string(s), lastFile)
	text, _ := os.ReadFile(counter) // without it, counting up to the first free number still works
	last, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
	for number := last + 1; ; number++ {
		folder := s.numbered(number)
		switch err := os.Mkdir(string(folder), 0o755); {
		case err == nil:
			return folder, disk.WriteFile(counter, []byte(folder.ID()+"\n"))
		case !errors.Is(err, fs.ErrExist):
			return "", err
		}
	}
}

// Find returns the folder of that id, if it holds the named file.
func (s Shelf) Find(id, file string) (Folder, bool) {
	number, err := strconv.ParseUint(id, 10, 32)
	folder := s.numbered(number)
	return folder, err == nil && folder.Has(file)
}

// List returns every folder, newest first.
func (s Shelf) List() ([]Folder, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var folders []Folder
	for _, entry := range entries {
		if number, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil && s.numbered(number).ID() == entry.Name() {
			folders = append(folders, s.numbered(number))
		}
	}
	slices.SortFunc(folders, func(a, b Folder) int { return cmp.Or(len(b)-len(a), cmp.Compare(b, a)) })
	return folders, nil
}

// Owner returns the folder that path lies in, and the path within it.
func (s Shelf) Owner(path string) (folder Folder, name string, found bool) {
	relative, err := filepath.Rel(string(s), path)
	if err != nil || !filepath.IsLocal(relative) {
		return "", "", false
	}
	id, name, found := strings.Cut(filepath.ToSlash(relative), "/")
	return Folder(filepath.Join(string(s), id)), name, found
}

func (s Shelf) numbered(number uint64) Folder {
	return Folder(filepath.Join(string(s), fmt.Sprintf("%04d", number)))
}

// A Folder is the path of one numbered folder.
type Folder string

// ID returns the folder's number, as it is shown.
func (f Folder) ID() string { return filepath.Base(string(f)) }

// Path returns the path of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Has reports whether the folder holds that file.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(f.Path(name))
	return err == nil
}

const lockFile = "lock"

// Lock claims the folder until unlock is called or the process ends, however it ends.
func (f Folder) Lock() (unlock func(), err error) {
	// Locked holds the lock for an instant, so one refusal proves nothing.
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	lock := flock.New(f.Path(lockFile))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil // closing the file releases it whatever is reported
}

// Locked reports whether anyone has claimed the folder.
func (f Folder) Locked() bool {
	lock := flock.New(f.Path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Sweep removes the unfinished files that a killed process left in the folder.
func (f Folder) Sweep() {
	leftovers, _ := fs.Glob(os.DirFS(string(f)), ".*partial-*")
	for _, name := range leftovers {
		_ = os.RemoveAll(f.Path(name)) // they only waste space
	}
}

// Remove deletes the folder.
func (f Folder) Remove() error { return os.RemoveAll(string(f)) }
