// Package cu holds the sources of the CUDA kernels. They include nothing but each other, so that
// they compile on a machine with no CUDA headers.
package cu

import (
	"embed"
	"regexp"
	"sync"
)

//go:embed *.cu *.cuh
var files embed.FS

// Sources maps each file's name to its text.
var Sources = sync.OnceValue(func() map[string]string {
	sources := map[string]string{}
	entries, _ := files.ReadDir(".") // embedded files cannot fail to be read
	for _, entry := range entries {
		text, _ := files.ReadFile(entry.Name())
		sources[entry.Name()] = string(text)
	}
	return sources
})

// Kernels maps each kernel's name to the file that defines it.
var Kernels = sync.OnceValue(func() map[string]string {
	kernels, definition := map[string]string{}, regexp.MustCompile(`__global__.*\s*void (\w+)`)
	for file, text := range Sources() {
		for _, match := range definition.FindAllStringSubmatch(text, -1) {
			kernels[match[1]] = file
		}
	}
	return kernels
})
