// Package cuda is the device for NVIDIA GPUs, from Ampere on.
//
// It needs no cgo: the driver and the libraries are loaded at run time, and the kernels in
// package cu are compiled on first use.
package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/h3studio/h3studio/cuda/internal/cublas"
	"github.com/h3studio/h3studio/cuda/internal/cudnn"
	"github.com/h3studio/h3studio/cuda/internal/driver"
	"github.com/h3studio/h3studio/kernels"
	"github.com/h3studio/h3studio/kernels/backend"
)

// A gpu is what all of a device's goroutines share.
type gpu struct {
	context  driver.Context
	compiler *compiler
	failure  atomic.Pointer[error]
	// signs has the rotation's sign for each column, as bits.
	signs driver.Address
	// pinnedBytes counts the pinned copies of weights.
	pinnedBytes atomic.Int64
	// pinRefusedAt, unless zero, is the total of those at which the driver refused to pin more.
	pinRefusedAt atomic.Int64
	// closers free what the device holds until it is closed.
	closers []func() error
}

// enter makes the context current on the calling goroutine, until it calls leave.
func (g *gpu) enter() (leave func()) {
	runtime.LockOSThread()
	g.check(driver.CtxSetCurrent(g.context).Err())
	return runtime.UnlockOSThread
}

// check keeps the first failure.
func (g *gpu) check(err error) {
	if err != nil {
		g.failure.CompareAndSwap(nil, new(fmt.Errorf("cuda: %w", err)))
	}
}

func (g *gpu) err() error {
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (g *gpu) failed() bool { return g.failure.Load() != nil }

// freeOnClose checks that something was made, and if so frees it on Close.
func (g *gpu) freeOnClose(err error, free func() error) {
	g.check(err)
	if err == nil {
		g.closers = append(g.closers, free)
	}
}

// deviceMemory allocates tensors, and moves them to and from the host.
type deviceMemory struct {
	*queue
	info    kernels.Info
	memory  memory
	staging staging
}

// deviceWeights places weights, and makes operands of them.
type deviceWeights struct {
	deviceMemory
	weights map[*kernels.Weight]*resident
	// uploader brings the weights that work waits for, and background makes the copies that can wait.
	uploader, background *uploader
	// pinning, unless nil, is closed when the last weight that was pinned from its file is ready.
	pinning <-chan struct{}
	// stalled is how long the GPU has been idle for want of a weight.
	stalled time.Duration
	// watchers are the goroutines of drained.
	watchers sync.WaitGroup
}

// A device runs the networks' operations on those tensors and weights.
type device struct {
	deviceWeights
	// hopper selects the kernels that only compute capability 9.0 has.
	hopper          bool
	multiprocessors int
	// valueFormat is what 8-bit attention holds its values in.
	valueFormat string
	// nvfp4 says that NVFP4 weights are multiplied as they are.
	nvfp4 bool

	cublas *cublas.Handle
	cudnn  *cudnn.Handle // nil without the library
	tiles  tileCounts
	// attentionScale stays put while cuDNN reads it by address.
	attentionScale []byte
}

// Open returns the first GPU that CUDA_VISIBLE_DEVICES leaves. Its usual precision is [kernels.Eighth]
// on an RTX card or for quantised weights, and else [kernels.Half].
func Open(options kernels.Options) (kernels.Device, error) {
	d, err := open(options)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func open(options kernels.Options) (*device, error) {
	card, err := findCard(options)
	if err != nil {
		return nil, err
	}
	if err := CheckLibraries(options); err != nil {
		return nil, err
	}
	capability, libraries := card.capability, Libraries(options)
	g := &gpu{compiler: newCompiler(capability, options.CacheDir)}
	if err := driver.DevicePrimaryCtxRetain(&g.context, 0).Err(); err != nil {
		return nil, fmt.Errorf("cuda: opening %s: %w; see in nvidia-smi whether another program holds it", card.Name, err)
	}
	defer g.enter()()
	g.freeOnClose(nil, func() error { return driver.DevicePrimaryCtxRelease(0).Err() })
	g.freeOnClose(nil, g.compiler.close)

	d := new(device)
	d.queue = g.newQueue(normalPriority)
	d.weights = map[*kernels.Weight]*resident{}
	d.hopper = capability == 90
	d.valueFormat = valueFormatFor(capability)
	if options.CacheDir != "" && card.Precision == kernels.Eighth {
		g.freeOnClose(nil, g.compiler.buildAhead(usualInstances(d.family())))
	}
	var multiprocessors int32
	g.check(driver.DeviceGetAttribute(&multiprocessors, driver.AttributeMultiprocessors, 0).Err())
	d.multiprocessors = int(multiprocessors)
	d.info = card.Info
	d.info.Details = details(capability, libraries)
	d.cublas, err = cublas.Open()
	g.freeOnClose(err, d.cublas.Close)
	d.openCUDNN(options, libraries[len(libraries)-1])
	d.openMemory(options)
	if capability >= firstBlackwell && d.info.Precision == kernels.Eighth && options.QuantizedWeights && !g.failed() {
		d.tryNVFP4()
	}
	if err := g.err(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// withoutCUDNN is the Choice of a device that has no cuDNN. Its own kernels sum in another order, so a take
// that began without cuDNN goes on without it.
const withoutCUDNN = "no cuDNN"

func (d *device) openCUDNN(options kernels.Options, found Library) {
	reason := found.Problem
	if options.Choice == withoutCUDNN {
		reason = "the take began without it"
	}
	if reason == "" {
		handle, err := cudnn.Open(d.stream)
		if err == nil {
			d.cudnn = handle
			d.freeOnClose(nil, handle.Close)
			return
		}
		reason = err.Error()
	}
	d.info.Choice = withoutCUDNN
	d.info.Details = append(d.info.Details, "cuDNN is not used: "+reason)
}

// valueFormatFor is fp8 wherever the tensor cores have it.
func valueFormatFor(capability int) string {
	if capability >= 89 {
		return "e4m3"
	}
	return "int8"
}

func details(capability int, libraries []Library) []string {
	lines := []string{fmt.Sprintf("compute capability %d.%d; in 8bit, int8 matmuls and %s attention values",
		capability/10, capability%10, valueFormatFor(capability))}
	for _, l := range libraries {
		if l.Problem == "" {
			lines = append(lines, fmt.Sprintf("%s %s at %s", l.Name, l.Version, l.Path))
		}
	}
	return lines
}

func (d *device) Info() kernels.Info { return d.info }

func (d *deviceMemory) held(format kernels.Format) kernels.Format {
	return backend.Held(d.info.Precision, format)
}

// drained returns a channel that is closed when the work queued so far is done.
func (d *deviceWeights) drained() <-chan struct{} {
	await, done := d.recordEvent(), make(chan struct{})
	d.watchers.Go(func() {
		defer close(done)
		defer d.enter()()
		await()
	})
	return done
}

func (d *deviceWeights) Sync(ctx context.Context) error {
	leave := d.enter()
	awaited := []<-chan struct{}{d.drained()}
	leave()
	if d.pinning != nil {
		awaited = append(awaited, d.pinning)
		d.pinning = nil
	}
	for _, done := range awaited {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return cmp.Or(d.err(), ctx.Err())
}

var errClosed = errors.New("the device is closed")

func (d *device) Close() error {
	if d.closers == nil {
		return nil
	}
	defer d.enter()()
	healthy := !d.failed()
	d.check(errClosed) // which also cuts short any uploads
	d.uploader.close()
	d.background.close()
	d.watchers.Wait()
	failures := []error{driver.StreamSynchronize(d.stream).Err()}
	for _, r := range d.weights {
		failures = append(failures, driver.Unpin(r.pinned.ready()))
	}
	for _, free := range slices.Backward(d.closers) {
		failures = append(failures, free())
	}
	d.closers = nil
	clear(d.weights)
	if !healthy {
		return nil // after a failure every call fails, and Sync has said why
	}
	return errors.Join(failures...)
}
