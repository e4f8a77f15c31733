package intake

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/server/internal/bundle"
)

// The limits on an input.
const (
	mostPicturePixels = 8192 * 8192
	mostFramePixels   = 4096 * 2304
	longestSeconds    = 300
	screeningTimeout  = 30 * time.Second
)

// screenings bounds the ffmpegs that requests can start at once.
var screenings = make(chan struct{}, runtime.NumCPU())

// screen refuses an input that is too large, or that the engine does not read. That includes any which
// could make ffmpeg open something else.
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
		if file == path {
			continue
		}
		if !bundle.IsPicture(ctx, file) {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s holds %s, which is not a picture: keep only the frames in it", path, filepath.Base(file)))
		}
		if err := checkSize(ctx, file); err != nil {
			return err
		}
	}
	return checkSize(ctx, path)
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
