package disk

import (
	"io"
	"os"
)

// Link gives a file that nothing edits in place a second name, or copies it where links cannot be made.
func Link(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return Copy(from, to)
}

// Copy replaces the file to with a copy of from, all at once.
func Copy(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return Write(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
