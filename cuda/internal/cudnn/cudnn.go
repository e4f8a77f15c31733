// Package cudnn runs attention and convolutions through cuDNN's graph backend.
package cudnn

import (
	"fmt"
	"unsafe"

	"github.com/h3studio/h3studio/cuda/internal/driver"
	"github.com/h3studio/h3studio/cuda/internal/library"
)

// A Type is a cudnnDataType_t.
type Type int32

// Values from cudnn_graph.h.
const (
	f32  Type = 0
	F16  Type = 2
	BF16 Type = 9
)

// Alignment is what the address of every tensor must be a multiple of.
const Alignment = 16

type status int32

func (s status) err() error {
	if s == 0 {
		return nil
	}
	detail := make([]byte, 512)
	getLastErrorString(&detail[0], len(detail)-1)
	return fmt.Errorf("cuDNN: %s: %s", getErrorString(s), library.Text(&detail[0]))
}

var (
	getVersion         func() int
	getCudartVersion   func() int
	getErrorString     func(status) string
	getLastErrorString func(text *byte, size int)
	create             func(*uintptr) status
	destroy            func(uintptr) status
	setStream          func(uintptr, driver.Stream) status
	createDescriptor   func(kind int32, d *descriptor) status
	destroyDescriptor  func(descriptor) status
	setAttribute       func(d descriptor, name, kind int32, count int, values unsafe.Pointer) status
	getAttribute       func(d descriptor, name, kind int32, wanted int, found *int, values unsafe.Pointer) status
	finalize           func(descriptor) status
	execute            func(handle uintptr, plan, pack descriptor) status
)

// Bind accepts a copy of libcudnn that was built for a CUDA of at most the given major version.
func Bind(h library.Handle, cuda int) (version string, err error) {
	err = h.Bind(library.Functions{
		"cudnnGetVersion": &getVersion, "cudnnGetCudartVersion": &getCudartVersion,
		"cudnnGetErrorString": &getErrorString, "cudnnGetLastErrorString": &getLastErrorString,
		"cudnnCreate": &create, "cudnnDestroy": &destroy, "cudnnSetStream": &setStream,
		"cudnnBackendCreateDescriptor": &createDescriptor, "cudnnBackendDestroyDescriptor": &destroyDescriptor,
		"cudnnBackendSetAttribute": &setAttribute, "cudnnBackendGetAttribute": &getAttribute,
		"cudnnBackendFinalize": &finalize, "cudnnBackendExecute": &execute,
	})
	if err != nil {
		return "", err
	}
	number := getVersion()
	version = fmt.Sprintf("%d.%d.%d", number/10000, number/100%100, number%100)
	if number < 91301 { // the first with attention as one operation
		return version, fmt.Errorf("too old: it is %s, and 9.13.1 is needed", version)
	}
	if built := getCudartVersion() / 1000; built > cuda {
		return version, fmt.Errorf("built for CUDA %d, and the driver runs only CUDA %d", built, cuda)
	}
	return version, nil
}

// A Handle queues work on one stream, and keeps a plan for each shape that it has seen.
type Handle struct {
	handle uintptr
	plans  map[Operation]*Plan
	owned  []descriptor
}

// Open returns a handle for the current context.
func Open(stream driver.Stream) (*Handle, error) {
	h := &Handle{plans: map[Operation]*Plan{}}
	if err := create(&h.handle).err(); err != nil {
		return nil, err
	}
	if err := setStream(h.handle, stream).err(); err != nil {
		destroy(h.handle)
		return nil, err
	}
	return h, nil
}

// Close frees h and its plans.
func (h *Handle) Close() error {
	(&builder{made: h.owned}).discard()
	return destroy(h.handle).err()
}
