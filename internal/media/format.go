package media

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/media/ffmpeg"
)

// A Format is a kind of file that a clip can be written as. The zero value is MP4.
type Format int

// The formats.
const (
	MP4 Format = iota
	MOV
	WebM
	GIF
	PNG
	WAV
)

// Formats lists them all.
var Formats = []Format{MP4, MOV, WebM, GIF, PNG, WAV}

var formatNames = []string{"MP4", "MOV", "WebM", "GIF", "PNG", "WAV"}

var codecs = map[Format]ffmpeg.Codec{MOV: ffmpeg.ProRes, WebM: ffmpeg.VP9, GIF: ffmpeg.GIF}

func (f Format) String() string { return formatNames[f] }

// Extension returns the usual ending of a file's name, with its dot.
func (f Format) Extension() string { return "." + strings.ToLower(f.String()) }

// HasSound reports whether the format can hold sound.
func (f Format) HasSound() bool { return f != GIF && f != PNG }

// FormatOf returns the format that a name's extension stands for, in any letter case. With an error it is MP4.
func FormatOf(path string) (Format, error) {
	extension := filepath.Ext(path)
	for _, f := range Formats {
		if strings.EqualFold(extension, f.Extension()) || f == MP4 && strings.EqualFold(extension, ".m4v") {
			return f, nil
		}
	}
	const remedy = "end the name in .mp4, .mov, .webm, .gif, .png or .wav"
	if extension == "" {
		return MP4, fmt.Errorf("%s has no extension to choose a format by: %s", path, remedy)
	}
	return MP4, fmt.Errorf("%s: h3studio does not write %s files: %s", path, extension, remedy)
}

// CheckOutput returns the format of an output, and refuses one that cannot be written on this machine.
func CheckOutput(ctx context.Context, path string) (Format, error) {
	f, err := FormatOf(path)
	if err != nil {
		return f, err
	}
	if IsSequence(path) {
		return f, checkNoFrames(path)
	}
	if err := f.Check(ctx); err != nil {
		return f, fmt.Errorf("%s cannot be written as %s: %w. MP4, PNG and WAV need no ffmpeg", path, f, err)
	}
	return f, nil
}

// Check says what this machine lacks to write the format.
func (f Format) Check(ctx context.Context) (err error) {
	if _, needed := codecs[f]; needed {
		_, err = f.encoder(ctx)
	}
	return err
}

func (f Format) encoder(ctx context.Context) (ffmpeg.Encoder, error) {
	program, err := ffmpeg.Find(ctx)
	if err != nil {
		return ffmpeg.Encoder{}, err
	}
	return program.Encoder(ctx, codecs[f])
}

// IsFolder reports whether path is a folder, or is spelt as one.
func IsFolder(path string) bool {
	return path == "" || os.IsPathSeparator(path[len(path)-1]) || disk.IsFolder(path)
}
