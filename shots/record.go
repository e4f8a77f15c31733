package shots

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/digest"
	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/folders"
	"github.com/h3studio/h3studio/internal/jsonfile"
	"github.com/h3studio/h3studio/session"
)

// A record says which takes were made for a list. It is a file of its own, so that running a list
// never rewrites what the user wrote.
type record struct {
	jsonfile.Header
	Takes []entry `json:"takes"`
}

type entry struct {
	Shot string `json:"shot"`
	takeName
	// Made is what the take was made for. Its receipt records the weights.
	Made inputs `json:"made"`
	choice
	// Frames, unless zero, is where the shot ends in a take that bridges to the next shot and so holds that too.
	Frames int `json:"frames,omitempty"`
}

// A choice is what choosing a take changes.
type choice struct {
	// Kept is something else that the user accepted it for, with the weights that were there then.
	Kept     inputs       `json:"kept,omitzero"`
	KeptWith engine.Maker `json:"kept_with,omitzero"`
	// Into is the take that a bridge leads into, until the user accepts the bridge for another.
	Into string `json:"into,omitempty"`
	// Rank rises with each choice. Of the takes that fit a shot, the highest is the chosen one.
	Rank int `json:"rank"`
}

// A takeName has more than the ID, which another home or server gives to another take.
type takeName struct {
	ID      string `json:"id"`
	Created int64  `json:"created"`
	Seed    uint64 `json:"seed"`
}

func nameOf(take session.Take) takeName {
	return takeName{take.ID, take.Created.Unix(), take.Recipe.Seed}
}

// inputs are what makes a take fit a shot, apart from the content of the weights.
type inputs struct {
	Model  string   `json:"model"`
	Recipe string   `json:"recipe"`
	After  takeName `json:"after,omitzero"`
	// AfterFrames, unless zero, is where a trim ends the take that is continued.
	AfterFrames int `json:"after_frames,omitempty"`
}

func (e entry) matches(want inputs) bool {
	return want != inputs{} && (e.Made == want || e.Kept == want)
}

func (r *record) nextRank() (rank int) {
	for _, e := range r.Takes {
		rank = max(rank, e.Rank)
	}
	return rank + 1
}

func (r *record) lowestRank() (rank int) {
	for _, e := range r.Takes {
		rank = min(rank, e.Rank)
	}
	return rank
}

// beside returns the list's path with another extension.
func (l *List) beside(extension string) string {
	return strings.TrimSuffix(l.path, filepath.Ext(l.path)) + extension
}

func (l *List) recordPath() string { return l.beside(".takes.json") }

// locked keeps other processes from changing the list or its record while change runs.
func (l *List) locked(change func() error) error {
	unlock, err := disk.Lock(l.path)
	defer unlock()
	if os.IsNotExist(err) {
		return fmt.Errorf("there is no shot list %s: check the path", l.path)
	} // a folder that cannot lock, as on some network drives, is used without
	return change()
}

// fingerprint identifies a recipe by its inputs' contents, so that moving them changes nothing.
func (l *List) fingerprint(recipe session.Recipe) (sum string, err error) {
	recipe.OriginalPrompt = "" // it decides nothing
	recipe = recipe.WithPaths(func(path string) (content string) {
		if err == nil {
			content, err = l.contentOf(path)
		}
		return content
	})
	for i := range recipe.LoRAs { // a name can set the schedule; weightsChecker compares the content
		recipe.LoRAs[i].Path = filepath.Base(recipe.LoRAs[i].Path)
	}
	if recipe.VDN != "" {
		recipe.VDN = filepath.Base(recipe.VDN)
	}
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(recipe)
	return fmt.Sprintf("%.12x", sha256.Sum256(text)), err
}

func (l *List) contentOf(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return "", fmt.Errorf("there is no file %s: paths are relative to the list's folder", path)
	}
	key := digest.StampOf(path, info)
	if known, found := l.contents.Load(key); found && !info.IsDir() {
		return known.(string), nil
	}
	name, err := folders.InputName(path)
	content := filepath.ToSlash(filepath.Dir(name)) // a list's record is the same on every platform
	if err == nil {
		l.contents.Store(key, content)
	}
	return content, err
}
