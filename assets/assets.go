// Package assets holds the files built into the program.
package assets

import (
	"embed"
	"io/fs"
)

//go:embed demo
var files embed.FS

// Demo returns the demo model: a small trained checkpoint in the diffusers layout, with its own TAEH3.
func Demo() fs.FS {
	demo, err := fs.Sub(files, "demo")
	if err != nil {
		panic(err) // only a malformed name fails
	}
	return demo
}
