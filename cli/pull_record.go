package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/hub"
	"github.com/h3studio/h3studio/session"
)

// A pullRecord is the model pulled last and the licences accepted. It has a file of its own, so
// that settings.toml stays as its user wrote it.
type pullRecord struct {
	Version  int       `json:"version"`
	Repo     string    `json:"repo,omitempty"`
	Dir      string    `json:"dir,omitempty"`
	Consents []consent `json:"consents"`

	path string
}

// A consent is to one text of the licence.
type consent struct {
	SHA256 string    `json:"sha256"`
	At     time.Time `json:"at"`
	By     string    `json:"by"`
}

const pullRecordVersion = 1

func readPullRecord(home session.Home) (pullRecord, error) {
	r := pullRecord{path: filepath.Join(home.Config, "pulled.json")}
	text, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	err = json.Unmarshal(text, &r)
	if r.Version > pullRecordVersion {
		return r, fmt.Errorf("%s has format version %d, and this h3studio reads up to %d: update h3studio", r.path, r.Version, pullRecordVersion)
	}
	if err != nil {
		return r, fmt.Errorf("%s is damaged (%w): delete it and run `h3studio pull`, which keeps what is downloaded", r.path, err)
	}
	return r, nil
}

func (r pullRecord) save() error {
	r.Version = pullRecordVersion
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteFile(r.path, append(text, '\n'))
}

// model is the pulled model's folder, or nothing if it has gone. The folder comes before the name,
// whose main branch another program may move to a commit of which it fetched a single file.
func (r pullRecord) model() string {
	if _, err := os.Stat(r.Dir); err == nil {
		return r.Dir
	}
	moved, _ := hub.Snapshot(r.Repo)
	return moved
}
