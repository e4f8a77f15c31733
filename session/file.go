package session

// A File is a picture, a video or a sound on this machine, as a viewer shows it.
type File struct {
	Kind          Kind
	Width, Height int
	Seconds       float64
	// HasSound is true of a sound, and of a video with a soundtrack.
	HasSound bool
}
