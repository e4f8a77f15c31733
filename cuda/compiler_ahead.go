package cuda

import (
	_ "embed"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// usualKernels has a line for each instance that an 8-bit take on ComfyUI's default files launches, in order
// of first use. The families of GPUs that launch it come first. `go test ./cuda -run Usual -update` writes it.
//
//go:embed usual_kernels.txt
var usualKernels string

// family names the GPUs that run the same instances.
func (d *device) family() string {
	switch {
	case d.hopper:
		return "hopper"
	case d.valueFormat == "e4m3":
		return "ada"
	}
	return "ampere"
}

func usualInstances(family string) (instances []string) {
	for line := range strings.Lines(usualKernels) {
		if fields := strings.Fields(line); slices.Contains(fields, family) {
			instances = append(instances, fields[len(fields)-1])
		}
	}
	return instances
}

// buildAhead builds instances on half of the cores, while weights load on the others. A first take would
// otherwise wait for each in turn. stop drops those that have not begun, and waits for the rest.
func (c *compiler) buildAhead(instances []string) (stop func() error) {
	waiting := make(chan string, len(instances))
	for _, instance := range instances {
		waiting <- instance
	}
	close(waiting)
	var builders sync.WaitGroup
	for range max(1, runtime.GOMAXPROCS(0)/2) {
		builders.Go(func() {
			for instance := range waiting {
				kernel, _, _ := strings.Cut(instance, "<")
				_, _ = c.lookUp(kernel, instance).build() // its launch reports an error
			}
		})
	}
	return func() error {
		for range waiting {
		}
		builders.Wait()
		return nil
	}
}
