package shelf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/h3studio/h3studio/internal/disk"
)

// version is that of every JSON file written here.
const version = 1

// A Header is embedded in each stored type, to version its file.
type Header struct {
	Version int `json:"version"`
}

func (h *Header) header() *Header { return h }

// A Document is a pointer to a type that embeds Header.
type Document interface{ header() *Header }

// Write replaces the file at path with the document.
func Write(path string, document Document) error {
	document.header().Version = version
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // prompts are full of <labels>
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return disk.WriteFile(path, text.Bytes())
}

// Read fills the document from the file at path.
func Read(path string, document Document) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// A newer file may not fit the type, yet Unmarshal still sets the fields that do.
	err = json.Unmarshal(text, document)
	switch found := document.header().Version; {
	case found > version:
		return fmt.Errorf("%s has format version %d, and this h3studio reads up to %d: update h3studio", path, found, version)
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", path, err)
	case found < 1:
		return fmt.Errorf("%s is damaged: it has no version", path)
	}
	return nil
}

// ReadIfThere is Read, but leaves the document alone if there is no file.
func ReadIfThere(path string, document Document) error {
	if err := Read(path, document); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
