package player

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/h3studio/h3studio/internal/disk"
	"github.com/h3studio/h3studio/internal/media"
	"github.com/h3studio/h3studio/tui/internal/files"
)

var (
	playSound = windows.NewLazySystemDLL("winmm.dll").NewProc("PlaySoundW")
	// playing keeps the end of one sound from stopping the next, since a process has only one.
	playing sync.Mutex
)

// Listen plays a sound until it ends or ctx does. Windows plays a WAV file itself, and any other kind is opened.
func Listen(ctx context.Context, path string) error {
	const async, noDefaultSound, isFile = 0x1, 0x2, 0x20000
	const latency = 250 * time.Millisecond // of the output, or the end would be cut
	if !strings.EqualFold(filepath.Ext(path), ".wav") {
		return Open(path)
	}
	info, err := media.Probe(ctx, path)
	if err != nil {
		return err
	}
	playing.Lock()
	defer playing.Unlock()
	name := windows.StringToUTF16Ptr(path)
	if ok, _, _ := playSound.Call(uintptr(unsafe.Pointer(name)), 0, async|noDefaultSound|isFile); uint32(ok) == 0 {
		return fmt.Errorf("could not play %s: check this machine's sound output", path)
	}
	select {
	case <-time.After(time.Duration(info.Seconds*float64(time.Second)) + latency):
	case <-ctx.Done():
	}
	_, _, _ = playSound.Call(0, 0, 0) // stops it
	return ctx.Err()
}

// Open shows a clip in the app that the user has for its kind, which may outlive the studio.
func Open(path string) error {
	// Windows goes by the name, and would run a program whose content passes for a clip.
	if !(files.Entry{Name: path}).LooksLikeMedia() && !disk.IsFolder(path) {
		return fmt.Errorf("%s is not named as a picture, video or sound is: rename it, or open it yourself", path)
	}
	name, err := windows.UTF16PtrFromString(files.Expand(path))
	if err == nil {
		err = windows.ShellExecute(0, nil, name, nil, nil, windows.SW_SHOWNORMAL)
	}
	if err != nil {
		return fmt.Errorf("could not open %s (%w): choose a default app for its kind in Settings", path, err)
	}
	return nil
}
