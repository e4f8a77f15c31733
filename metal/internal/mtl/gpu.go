// Package mtl is the part of Metal and MPSGraph that the device uses. Each call drains its own
// autorelease pool, so any one goroutine at a time may make it.
package mtl

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/h3studio/h3studio/metal/internal/objc"
)

// ErrNoDevice says that this is not a Mac with Apple silicon.
var ErrNoDevice = errors.New("this is not a Mac with Apple silicon")

// A GPU is a Metal device and its one queue.
type GPU struct {
	Name, System string
	// WorkingSet is the bytes that it can use without slowing down.
	WorkingSet, LargestBuffer int
	Metal4                    bool

	device, queue objc.ID
}

// Open returns the machine's GPU.
func Open() (*GPU, error) {
	if len(objc.Libraries) == 0 {
		return nil, ErrNoDevice
	}
	if err := objc.Load(); err != nil {
		return nil, fmt.Errorf("loading Metal: %w", err)
	}
	defer objc.Pool()()
	process := processInfo.Call().ID()
	system := "macOS " + goString(systemVersionString.Send(process).ID())
	if !systemIsAtLeast.Send(process, objc.Triple{A: 15}).Bool() {
		return nil, fmt.Errorf("this is %s: update it to macOS 15 or later", system)
	}
	device, err := findDevice()
	if err != nil {
		return nil, err
	}
	g := &GPU{
		Name: goString(deviceName.Send(device).ID()), System: system,
		WorkingSet: workingSetSize.Send(device).Int(), LargestBuffer: maxBufferLength.Send(device).Int(),
		Metal4: supportsFamily.Send(device, familyMetal4).Bool(),
		device: device, queue: newCommandQueue.Send(device).ID(),
	}
	if g.queue == objc.Nil {
		g.Release()
		return nil, fmt.Errorf("%s gave no command queue: close other programs that use it", g.Name)
	}
	return g, nil
}

// findDevice asks both ways: the default can be nil over SSH, and the list empty in a sandbox.
func findDevice() (objc.ID, error) {
	var all, usual func() objc.ID
	if err := errors.Join(objc.Bind(&all, copyAllDevices), objc.Bind(&usual, createDefaultDevice)); err != nil {
		return objc.Nil, err
	}
	list := all()
	defer list.Release()
	if device := firstObject.Send(list).ID(); device != objc.Nil {
		return device.Retain(), nil
	}
	if device := usual(); device != objc.Nil {
		return device, nil
	}
	return objc.Nil, errors.New("macOS shows this program no GPU: run it outside any sandbox")
}

// Release gives the GPU up.
func (g *GPU) Release() { release(g.queue, g.device) }

func release(objects ...objc.ID) {
	defer objc.Pool()() // an object may autorelease others as it goes
	for _, object := range objects {
		object.Release()
	}
}

// A Buffer is memory that the CPU and the GPU share.
type Buffer struct {
	Size int
	// Bytes is nil if the memory was wrapped.
	Bytes []byte
	id    objc.ID
}

// NewBuffer returns nil if there is no room.
func (g *GPU) NewBuffer(bytes int) *Buffer {
	defer objc.Pool()()
	id := newBuffer.Send(g.device, bytes, storageModeShared).ID()
	if id == objc.Nil {
		return nil
	}
	return &Buffer{bytes, contents.Send(id).Bytes(bytes), id}
}

// Wrap shows whole pages to the GPU where they lie. It returns nil if Metal refuses them.
func (g *GPU) Wrap(address uintptr, bytes int) *Buffer {
	defer objc.Pool()()
	id := newBufferNoCopy.Send(g.device, address, bytes, storageModeShared, objc.Nil).ID()
	if id == objc.Nil {
		return nil
	}
	return &Buffer{Size: bytes, id: id}
}

// Release gives the buffer up.
func (b *Buffer) Release() { release(b.id) }

// Language is a version of the shading language.
type Language int

// A Library is compiled source.
type Library struct {
	device, id objc.ID
	pipelines  map[string]Pipeline
}

// A Pipeline is a kernel that is ready to run. It lasts as long as its library.
type Pipeline struct {
	id      objc.ID
	threads int
}

// Compile keeps to IEEE arithmetic, since the kernels count on infinities and NaN.
func (g *GPU) Compile(source string, language Language) (*Library, error) {
	defer objc.Pool()()
	options := newCompileOptions.Call().ID()
	defer options.Release()
	// The default language follows the SDK that Go stamps on programs, and is too old.
	setLanguageVersion.Send(options, int(language))
	setMathMode.Send(options, mathModeSafe)
	setMathFunctions.Send(options, functionsPrecise)
	failure := new(objc.ID)
	id := newLibrary.Send(g.device, nsString(source), options, unsafe.Pointer(failure)).ID()
	if id == objc.Nil {
		return nil, goError(*failure)
	}
	return &Library{g.device, id, map[string]Pipeline{}}, nil
}

// Pipeline returns a kernel that runs in groups of so many threads.
func (l *Library) Pipeline(name string, threads int) (Pipeline, error) {
	if p, ok := l.pipelines[name]; ok {
		return p, nil
	}
	defer objc.Pool()()
	function := newFunction.Send(l.id, nsString(name)).ID()
	if function == objc.Nil {
		return Pipeline{}, fmt.Errorf("there is no kernel %s", name)
	}
	defer function.Release()
	failure := new(objc.ID)
	id := newPipelineState.Send(l.device, function, unsafe.Pointer(failure)).ID()
	if id == objc.Nil {
		return Pipeline{}, fmt.Errorf("kernel %s: %w", name, goError(*failure))
	}
	if most := maxThreads.Send(id).Int(); most < threads {
		id.Release()
		return Pipeline{}, fmt.Errorf("kernel %s needs %d threads in a group, and this GPU gives it %d", name, threads, most)
	}
	l.pipelines[name] = Pipeline{id, threads}
	return l.pipelines[name], nil
}

// Release gives up the library and its pipelines.
func (l *Library) Release() {
	for _, p := range l.pipelines {
		release(p.id)
	}
	release(l.id)
}
