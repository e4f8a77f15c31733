package intake

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/h3studio/h3studio/engine/media"
	"github.com/h3studio/h3studio/server/internal/bundle"
)

// The limits on an input.
const (
	mostPicturePixels = 8192 * 8192
	mostFramePixels   = 4096 * 2304
	longestSeconds    = 300
	screeningTimeout  = 30 * time.Second
)

// containers are ffmpeg's names for the formats that hold all of their own content. Others, such as
// playlists, can name more files to open.
const containers = "mov,matroska,avi,mpegts,wav,aiff,mp3,aac,flac,ogg"

// screenings bounds the ffmpegs that requests can start at once.
var screenings = make(chan struct{}, runtime.NumCPU())

// screen refuses an input that is too large, or that could make ffmpeg open anything else.
func screen(ctx context.Context, path string) error {
	select {
	case screenings <- struct{}{}:
		defer func() { <-screenings }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, screeningTimeout)
	defer cancel()
	files, err := bundle.Members(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		switch {
		case bundle.IsPicture(file):
			err = checkSize(ctx, file)
		case file != path:
			err = fmt.Errorf("%s holds %s, which is not a picture: keep only the frames in it", path, filepath.Base(file))
		default:
			err = checkContainer(ctx, file)
		}
		if err != nil {
			return err
		}
	}
	return checkSize(ctx, path)
}

// checkContainer has ffmpeg name the file's format as it will for the engine, from the content alone.
// It stops there unless that is one of the containers.
func checkContainer(ctx context.Context, path string) error {
	ffmpeg, missing := exec.LookPath(cmp.Or(os.Getenv("H3_FFMPEG"), "ffmpeg"))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || missing != nil {
		return err // the engine will start no ffmpeg on it
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	probe := exec.CommandContext(ctx, ffmpeg, "-nostdin", "-v", "quiet", "-protocol_whitelist", "file", "-format_whitelist", containers,
		"-nofind_stream_info", "-i", "/dev/fd/3", "-f", "ffmetadata", "pipe:1")
	probe.ExtraFiles = []*os.File{file}
	if probe.Run() != nil {
		return fmt.Errorf("%s is damaged, or of a kind that this server does not read: send a picture, or MP4, MOV, WebM, MKV, AVI, MPEG-TS, WAV, AIFF, MP3, AAC, FLAC or Ogg", path)
	}
	return nil
}

func checkSize(ctx context.Context, path string) error {
	info, err := media.Probe(ctx, path)
	pixels := info.Width * info.Height
	switch {
	case err != nil:
		return err
	case info.Kind == media.Image && pixels > mostPicturePixels:
		return fmt.Errorf("%s is %dx%d, and this server takes pictures of up to the pixels of 8192x8192: shrink it", path, info.Width, info.Height)
	case info.Kind == media.Video && pixels > mostFramePixels:
		return fmt.Errorf("%s is %dx%d, and this server takes videos of up to the pixels of 4096x2304: shrink it", path, info.Width, info.Height)
	case info.Seconds > longestSeconds:
		return fmt.Errorf("%s lasts %.0f s, and this server takes up to %d s: trim it", path, info.Seconds, longestSeconds)
	}
	return nil
}
