package cuda

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"

	"github.com/h3studio/h3studio/cuda/internal/driver"
	"github.com/h3studio/h3studio/cuda/internal/nvrtc"
	"github.com/h3studio/h3studio/kernels/cu"
)

// A compiler builds each instance of a kernel when it is first launched, and keeps it on disk.
type compiler struct {
	architecture string
	folder       string // empty for no cache

	mutex     sync.Mutex
	functions map[string]*function
}

type function struct {
	// build and load run once. Other functions stay usable meanwhile, so uploads go on during a compilation.
	build  func() (nvrtc.Kernel, error)
	load   func() error
	module driver.Module
	handle driver.Function
	// shared is the dynamic shared memory that it may use.
	shared int
}

func newCompiler(capability int, cacheDir string) *compiler {
	c := &compiler{architecture: fmt.Sprint("sm_", capability), functions: map[string]*function{}}
	if capability == 90 {
		c.architecture += "a" // with the instructions that only Hopper has
	}
	if cacheDir != "" {
		build := sha256.Sum256(fmt.Append(nil, cu.Sources(), loadCompiler().Version))
		c.folder = filepath.Join(cacheDir, "cuda", fmt.Sprintf("%s-%x", c.architecture, build[:8]))
	}
	return c
}

func (c *compiler) function(kernel, instance string, shared int) (driver.Function, error) {
	f := c.lookUp(kernel, instance)
	if err := f.load(); err != nil {
		return 0, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if shared <= f.shared {
		return f.handle, nil
	}
	f.shared = shared
	return f.handle, driver.FuncSetAttribute(f.handle, driver.FunctionSharedBytes, int32(shared)).Err()
}

func (c *compiler) lookUp(kernel, instance string) *function {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if f := c.functions[instance]; f != nil {
		return f
	}
	f := new(function)
	f.build = sync.OnceValues(func() (nvrtc.Kernel, error) { return c.build(kernel, instance) })
	f.load = sync.OnceValue(func() error {
		built, err := f.build()
		if err != nil {
			return err
		}
		if err := driver.ModuleLoadData(&f.module, &built.Cubin[0]).Err(); err != nil {
			return err
		}
		return driver.ModuleGetFunction(&f.handle, f.module, built.Symbol).Err()
	})
	c.functions[instance] = f
	return f
}

func (c *compiler) build(kernel, instance string) (nvrtc.Kernel, error) {
	if c.folder == "" {
		return nvrtc.Compile(cu.Sources(), cu.Kernels()[kernel], instance, c.architecture)
	}
	key := sha256.Sum256([]byte(instance))
	path := filepath.Join(c.folder, fmt.Sprintf("%s-%x", kernel, key[:8]))
	if built, found := readKernel(path); found {
		return built, nil
	}
	built, err := nvrtc.Compile(cu.Sources(), cu.Kernels()[kernel], instance, c.architecture)
	if err == nil {
		_ = writeKernel(path, built) // a cache that cannot be written costs only time
	}
	return built, err
}

// writeKernel writes a checksum, the symbol, a zero and the code. The checksum also exposes a file
// that another process is still writing.
func writeKernel(path string, built nvrtc.Kernel) error {
	body := append([]byte(built.Symbol+"\x00"), built.Cubin...)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(order.AppendUint32(nil, crc32.ChecksumIEEE(body)), body...), 0o644)
}

func readKernel(path string) (nvrtc.Kernel, bool) {
	data, err := os.ReadFile(path)
	if err != nil || len(data) < crc32.Size || order.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nvrtc.Kernel{}, false
	}
	symbol, cubin, found := bytes.Cut(data[crc32.Size:], []byte{0})
	return nvrtc.Kernel{Symbol: string(symbol), Cubin: bytes.Clone(cubin)}, found // the clone is aligned
}

func (c *compiler) close() error {
	var failures []error
	for _, f := range c.functions {
		if f.module != 0 {
			failures = append(failures, driver.ModuleUnload(f.module).Err())
		}
	}
	return errors.Join(failures...)
}
