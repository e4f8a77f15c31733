// Package files finds the files that a user browses to, types or drops.
package files

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/unicode/norm"

	"github.com/h3studio/h3studio/internal/userfile"
)

// An Entry is a file or a folder in a listing.
type Entry struct {
	Name   string
	Folder bool
}

var mediaEndings = strings.Fields(`
	.png .apng .jpg .jpeg .jpe .jfif .webp .gif .bmp .tif .tiff .ppm .pgm .pbm .heic .heif .hif .avif .jxl
	.jp2 .j2k .j2c .psd .dpx
	.mp4 .m4v .mov .qt .3gp .3g2 .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .m2v .vob .flv .wmv .asf .mxf .ogv .nut
	.ivf .dv .y4m .h264 .264 .hevc .h265 .265 .obu
	.wav .w64 .aif .aiff .aifc .caf .au .amr .mp3 .mp2 .aac .m4a .m4b .ac3 .eac3 .dts .flac .ogg .oga .opus
	.wma .mka .weba .wv .ape .tta`)

// LooksLikeMedia only decides what stands out in a list. A file's content decides what it is.
func (e Entry) LooksLikeMedia() bool {
	return !e.Folder && slices.Contains(mediaEndings, strings.ToLower(filepath.Ext(e.Name)))
}

// List returns a folder's entries by name, folders first. Pipes and devices are left out.
func List(dir string) ([]Entry, error) {
	found, err := os.ReadDir(Expand(dir))
	var entries []Entry
	for _, entry := range found {
		mode := entry.Type()
		if mode&(os.ModeSymlink|os.ModeIrregular) != 0 { // the second is a junction on Windows
			if target, err := os.Stat(filepath.Join(Expand(dir), entry.Name())); err == nil {
				mode = target.Mode()
			}
		}
		if mode.IsDir() || mode.IsRegular() {
			entries = append(entries, Entry{entry.Name(), mode.IsDir()})
		}
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(rank[a.Folder]-rank[b.Folder], strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)))
	})
	return entries, err
}

// Matching returns the entries whose names hold typed, in any case: first the one that is typed,
// then those that start with it, then those with a word that does. Hidden ones match only if typed starts with a dot.
func Matching(entries []Entry, typed string) []Entry {
	var exact, starting, startingAWord, holding []Entry
	for _, entry := range entries {
		switch at := strings.Index(strings.ToLower(entry.Name), strings.ToLower(typed)); {
		case entry.Name == typed:
			exact = append(exact, entry)
		case strings.HasPrefix(entry.Name, ".") && !strings.HasPrefix(typed, "."):
		case at == 0:
			starting = append(starting, entry)
		case at > 0 && startsAWord(entry.Name, typed):
			startingAWord = append(startingAWord, entry)
		case at > 0:
			holding = append(holding, entry)
		}
	}
	return slices.Concat(exact, starting, startingAWord, holding)
}

func startsAWord(name, typed string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" -_.", r) })
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, strings.ToLower(typed)) })
}

// ExpandHome reads a leading ~ as the home folder.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return home + path[1:]
	}
	return path
}

// Expand makes a typed path absolute.
func Expand(path string) string {
	if absolute, err := filepath.Abs(ExpandHome(path)); err == nil {
		return absolute
	}
	return path
}

// LooksDropped reports whether text starts as a terminal starts a dropped file's path.
func LooksDropped(text string) bool {
	text = filepath.ToSlash(strings.TrimLeft(text, `'" `))
	return filepath.IsAbs(text) || strings.HasPrefix(text, "/") ||
		strings.HasPrefix(text, "~/") || strings.HasPrefix(text, "file:")
}

// Dropped returns the files that text names, or nil if any of it is something else. Terminals paste
// dropped files bare, quoted, escaped or as file URLs, parted by spaces or lines.
func Dropped(text string) []string {
	text = filepath.ToSlash(strings.TrimSpace(text)) // on Windows a backslash escapes nothing
	if text == "" {
		return nil
	}
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	words, _ := shellquote.Split(text) // prose with an odd quote gives no words, and is tried as it is
	for _, names := range [][]string{{text}, lines, words} {
		if paths := existing(names); paths != nil {
			return paths
		}
	}
	return nil
}

func existing(names []string) []string {
	var paths []string
	for _, name := range names {
		if link, err := url.Parse(name); err == nil && link.Scheme == "file" {
			name = userfile.FromURL(link)
		}
		// A bare word is prose, even if something here happens to have that name.
		if !strings.ContainsAny(name, "/.") || strings.Trim(name, "/.") == "" {
			return nil
		}
		path, found := find(name)
		if !found {
			return nil
		}
		paths = append(paths, path)
	}
	return paths
}

// find returns the file that a name means. Some terminals escape a dropped path as in a URL, and some
// respell it: a narrow space becomes a plain one, or an accent is composed differently.
func find(name string) (path string, found bool) {
	if usable(Expand(name)) || !LooksDropped(name) {
		return Expand(name), usable(Expand(name))
	}
	spellings := []string{name}
	if unescaped, err := url.PathUnescape(name); err == nil {
		spellings = append(spellings, unescaped)
	}
	for _, spelling := range spellings {
		if path := respell(Expand(spelling)); usable(path) {
			return path, true
		}
	}
	return "", false
}

func usable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Mode().IsRegular())
}

// respell gives each part of an absolute path the spelling that it has on disk.
func respell(path string) string {
	if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
		return path
	}
	dir := respell(filepath.Dir(path))
	name := filepath.Base(path)
	entries, _ := os.ReadDir(dir) // with no folder, the name stays as it is
	for _, entry := range entries {
		if norm.NFKC.String(entry.Name()) == norm.NFKC.String(name) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return filepath.Join(dir, name)
}

// ShortenHome writes the user's home folder in a path as ~.
func ShortenHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, within := strings.CutPrefix(path, home+string(filepath.Separator)); err == nil && within {
		return filepath.Join("~", rest)
	}
	return path
}
