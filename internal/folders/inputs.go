package folders

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/h3studio/h3studio/internal/disk"
)

// InputName returns what a folder would call its copy of an input, which is a file or a folder of
// files: inputs/HASH/NAME.
func InputName(source string) (string, error) {
	members, err := members(source)
	if err != nil {
		return "", err
	}
	sums := make([]string, len(members))
	err = forEach(members, func(i int, member string) (err error) {
		sums[i], err = disk.Hash(filepath.Join(source, member))
		return err
	})
	if err != nil {
		return "", err
	}
	name := strings.ToValidUTF8(filepath.Base(source), "_") // JSON must be able to hold it
	whole := sha256.New()
	for i, member := range members {
		if member == "" {
			return path.Join("inputs", sums[i][:16], name), nil
		}
		_, _ = fmt.Fprintln(whole, sums[i], member) // a hash never fails
	}
	return path.Join("inputs", hex.EncodeToString(whole.Sum(nil)[:8]), name), nil
}

// Keep copies an input into the folder under that name. One that is already under the same root, where
// nothing edits it, is linked instead.
func (f Folder) Keep(source, name string) error {
	members, err := members(source)
	if err != nil {
		return err
	}
	_, _, inRoot := Root(filepath.Dir(string(f))).Owner(source)
	return forEach(members, func(_ int, member string) error {
		from, to := filepath.Join(source, member), filepath.Join(f.Path(name), member)
		if inRoot && os.MkdirAll(filepath.Dir(to), 0o755) == nil && os.Link(from, to) == nil {
			return nil
		}
		return Copy(from, to)
	})
}

// forEach works on several files at once, since a take waits for it and a folder of frames has hundreds.
func forEach(members []string, work func(index int, member string) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i, member := range members {
		group.Go(func() error { return work(i, member) })
	}
	return group.Wait()
}

// members lists the files of a folder. A file has one member, "".
func members(source string) ([]string, error) {
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return []string{""}, err
	}
	entries, err := os.ReadDir(source)
	var names []string
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(source, entry.Name())); err == nil && info.Mode().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Copy replaces the file to with a copy of from, all at once.
func Copy(from, to string) error { return disk.WithRoomHint(disk.Copy(from, to)) }
