package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/presets"
	"github.com/h3studio/h3studio/session"
)

// Presets and the desk belong to the user, so they stay on this machine, and need no link.

func (c *Client) presetsFile() string { return filepath.Join(c.home.Config, "presets.toml") }

// Presets implements Session.
func (c *Client) Presets(context.Context) (presets.Library, error) {
	return presets.Load(c.presetsFile())
}

// SavePreset implements Session.
func (c *Client) SavePreset(_ context.Context, preset presets.Preset) error {
	return presets.Save(c.presetsFile(), preset)
}

const deskVersion = 1

type storedDesk struct {
	Version int `json:"version"`
	session.Desk
}

// deskFile is one for each server and model, since the demo's canvas and prompts suit no other.
func (c *Client) deskFile() string {
	return filepath.Join(c.home.Data, "desks", fmt.Sprintf("%s-%s.json", c.name, filepath.Base(c.Info().Model.Name)))
}

// Desk implements Session.
func (c *Client) Desk(context.Context) (session.Desk, bool, error) {
	var stored storedDesk
	text, err := os.ReadFile(c.deskFile())
	if errors.Is(err, fs.ErrNotExist) {
		return session.Desk{}, false, nil
	} else if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if stored.Version > deskVersion {
		err = fmt.Errorf("it has format version %d, and this h3studio reads up to %d: update h3studio", stored.Version, deskVersion)
	}
	if err != nil {
		return session.Desk{}, false, fmt.Errorf("%s: %w", c.deskFile(), err)
	}
	return stored.Desk, true, nil
}

// SaveDesk implements Session.
func (c *Client) SaveDesk(_ context.Context, desk session.Desk) error {
	desk.Recipe = desk.Recipe.WithPaths(func(path string) string {
		if full, err := filepath.Abs(path); err == nil {
			return full
		}
		return path
	})
	text, err := json.MarshalIndent(storedDesk{deskVersion, desk}, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteFile(c.deskFile(), text)
}
