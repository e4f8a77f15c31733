package shelf

import "github.com/h3studio/h3studio/internal/stored"

// Header is embedded in each type that a folder keeps as JSON.
type Header = stored.Header

// The ways to read and write those types.
var (
	Read        = stored.Read
	ReadIfThere = stored.ReadIfThere
	Write       = stored.Write
)
