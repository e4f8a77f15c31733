// Package library finds NVIDIA's shared libraries where users have them, and binds their functions.
package library

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// ErrMissing reports that no folder holds the library.
var ErrMissing = errors.New("not found")

// A Handle is an open library.
type Handle uintptr

// Functions maps symbols to pointers to the Go functions that will call them.
type Functions map[string]any

// Bind fills in functions.
func (h Handle) Bind(functions Functions) error {
	for name, function := range functions {
		address, err := purego.Dlsym(uintptr(h), name)
		if err != nil {
			return fmt.Errorf("too old: it has no %s", name)
		}
		purego.RegisterFunc(function, address)
	}
	return nil
}

// Text copies a C string, which may be nil.
func Text(c *byte) string {
	length := 0
	for c != nil && *(*byte)(unsafe.Add(unsafe.Pointer(c), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(c, length))
}

// A Search describes a library.
type Search struct {
	// Files are the names it may have, the best first.
	Files []string
	// Symbol is any function that it exports.
	Symbol string
	// Companions matches files beside it that it opens by name, and would not find by itself.
	Companions string
	// Accept binds a copy and returns its version, or says why it will not do.
	Accept func(Handle) (version string, err error)
}

// Load accepts the first copy that will do. If none will, it describes the first that it found.
func (s Search) Load() (path, version string, err error) {
	err = ErrMissing
	for file := range s.candidates() {
		foundPath, foundVersion, problem := s.try(file)
		if problem == nil {
			return foundPath, foundVersion, nil
		}
		if errors.Is(err, ErrMissing) {
			path, version, err = foundPath, foundVersion, problem
		}
	}
	if errors.Is(err, ErrMissing) {
		err = fmt.Errorf("%s %w", strings.Join(s.Files, " or "), err)
	}
	return path, version, err
}

func (s Search) candidates() iter.Seq[string] {
	return func(yield func(string) bool) {
		for folder := range folders {
			for _, file := range s.Files {
				if !yield(filepath.Join(folder, file)) {
					return
				}
			}
		}
	}
}

func (s Search) try(file string) (path, version string, err error) {
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		if _, absent := os.Stat(file); absent != nil {
			return "", "", ErrMissing
		}
		return file, "", err
	}
	path = origin(handle, s.Symbol, file)
	if version, err = s.Accept(Handle(handle)); err != nil {
		return path, version, errors.Join(err, purego.Dlclose(handle))
	}
	if s.Companions != "" {
		companions, _ := filepath.Glob(filepath.Join(filepath.Dir(path), s.Companions))
		for _, companion := range companions {
			_, _ = purego.Dlopen(companion, purego.RTLD_NOW|purego.RTLD_LOCAL) // the library reports one that it needs
		}
	}
	return path, version, nil
}

// origin asks the loader which file it opened.
func origin(handle uintptr, symbol, file string) string {
	type dlInfo struct {
		file    *byte
		_, _, _ uintptr
	}
	var (
		dladdr func(address uintptr, info *dlInfo) int32
		info   dlInfo
	)
	address, err := purego.Dlsym(handle, symbol)
	if err != nil || Handle(purego.RTLD_DEFAULT).Bind(Functions{"dladdr": &dladdr}) != nil || dladdr(address, &info) == 0 {
		return file
	}
	return Text(info.file)
}
