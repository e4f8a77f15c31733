package userfile

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// ExpandHome reads a leading ~/ as a shell would.
func ExpandHome(path string) string {
	rest, tilde := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home, err := os.UserHomeDir(); tilde && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

// Resolve reads a path that a file in dir names.
func Resolve(dir, path string) string {
	path = ExpandHome(inWSL(dir, path))
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var driveLetter, mountedDrive = regexp.MustCompile(`^[A-Za-z]:[/\\]`), regexp.MustCompile(`^/mnt/[a-z](/|$)`)

// OnWindowsDrive reports whether an absolute path lies where WSL mounts Windows' drives.
func OnWindowsDrive(path string) bool { return mountedDrive.MatchString(path) }

// inWSL respells a path that was written for Windows, as in the files of a ComfyUI that runs there.
func inWSL(dir, path string) string {
	if runtime.GOOS != "linux" || os.Getenv("WSL_DISTRO_NAME") == "" {
		return path
	}
	if driveLetter.MatchString(path) {
		path = "/mnt/" + strings.ToLower(path[:1]) + path[2:]
	} else if !OnWindowsDrive(dir) {
		return path
	}
	return strings.ReplaceAll(path, `\`, "/")
}

// FromURL returns the file that a file: URL names.
func FromURL(link *url.URL) string {
	if rest := strings.TrimPrefix(link.Path, "/"); filepath.IsAbs(rest) && filepath.VolumeName(rest) != "" {
		return filepath.FromSlash(rest) // as in file:///C:/clips
	}
	return link.Path
}
