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
