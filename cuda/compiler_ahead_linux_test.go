package cuda

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/h3studio/h3studio/cuda/internal/driver"
	"github.com/h3studio/h3studio/cuda/internal/nvrtc"
	"github.com/h3studio/h3studio/engine"
	"github.com/h3studio/h3studio/internal/modeltest"
	"github.com/h3studio/h3studio/kernels"
)

var update = flag.Bool("update", false, "write usual_kernels.txt")

// watchCompiler returns a function that lists the instances that the mock has compiled so far, in order.
func watchCompiler(t *testing.T) func() []string {
	var mutex sync.Mutex
	var compiled []string
	replace(t, nvrtc.Functions["nvrtcAddNameExpression"], func(old reflect.Value, arguments []reflect.Value) []reflect.Value {
		mutex.Lock()
		defer mutex.Unlock()
		compiled = append(compiled, arguments[1].String())
		return old.Call(arguments)
	})
	return func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(compiled)
	}
}

// runUsualTake has a LoRA on one block, so that it launches the matmuls with a low-rank term and without.
func runUsualTake(t *testing.T, d *device, dir string) {
	stopped := new(gpu)
	stopped.check(errClosed)
	d.uploader.gpu, d.background.gpu = stopped, stopped // or they would copy 42 GB of holes
	driver.MemcpyAsync = func(_, _ driver.Address, _ int, _ driver.Stream) driver.Status { return 0 }

	lora := modeltest.Network{Shapes: map[string][]int{}}
	for name, shape := range map[string][2]int{
		"attn.qkv_proj": {21504, 5376}, "attn.out_proj": {5376, 7168}, "mlp.fc1": {28672, 5376}, "mlp.fc2": {5376, 14336},
	} {
		lora.Shapes["blocks.0."+name+".lora_A.weight"] = []int{8, shape[1]}
		lora.Shapes["blocks.0."+name+".lora_B.weight"] = []int{shape[0], 8}
	}
	model, err := engine.OpenModel(engine.Source{Dir: dir, TAEH3: "../assets/demo/taeh3.safetensors"})
	must(t, err)
	defer func() { must(t, model.Close()) }()
	e := engine.New(model, d, engine.Options{})
	defer e.Close()
	request, err := model.Prepare(t.Context(), engine.Recipe{
		Prompt: "A fox",
		LoRAs:  engine.LoRAs{{Path: lora.Write(t, filepath.Join(t.TempDir(), "style.safetensors")), Strength: 1}},
	})
	must(t, err)
	run, err := e.Start(request, nil)
	must(t, err)
	defer run.Close()
	must(t, run.Step(t.Context()))
	_, err = run.Preview(t.Context(), 256)
	must(t, err)
	// A sparse pass would fail its self-check, since the mock computes nothing.
	d.Attention(d.New(14_928, releasedHeads.Width(), kernels.BF16), releasedHeads, kernels.Sparse{})
	_, err = run.Sound(t.Context())
	must(t, err)
	_, err = run.Frame(t.Context(), 0)
	must(t, err)
}

func TestTheUsualKernelsAreThoseOfATake(t *testing.T) {
	comfy := modeltest.ComfyUI(t, "../testdata/tiny")
	var inOrder []string
	families := map[string]string{}
	for _, card := range []cardModel{rtx3090, rtx4090, {"H100", 9, 0, 80}} {
		t.Run(card.name, func(t *testing.T) {
			newMock(t, card)
			compiled, d := watchCompiler(t), openWith(t, kernels.Options{QuantizedWeights: true})
			runUsualTake(t, d, comfy)
			next := 0
			for _, instance := range compiled() {
				if families[instance] == "" {
					inOrder = slices.Insert(inOrder, next, instance)
				}
				next = slices.Index(inOrder, instance) + 1
				families[instance] += d.family() + " "
			}
		})
	}
	var want strings.Builder
	for _, instance := range inOrder {
		fmt.Fprintf(&want, "%-18s%s\n", families[instance], instance)
	}
	if *update {
		must(t, os.WriteFile("usual_kernels.txt", []byte(want.String()), 0o644))
	} else if want.String() != usualKernels {
		t.Errorf("usual_kernels.txt is out of date, and -update writes it. It should be:\n%s", &want)
	}
}

func TestATakeFindsItsKernelsBuilt(t *testing.T) {
	newMock(t, rtx4090)
	compiled, usual := watchCompiler(t), len(usualInstances("ada"))
	d := openWith(t, kernels.Options{CacheDir: t.TempDir()})
	for deadline := time.Now().Add(time.Minute); len(compiled()) < usual; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("only %d of %d were built", len(compiled()), usual)
		}
	}
	runUsualTake(t, d, modeltest.ComfyUI(t, "../testdata/tiny"))
	if later := compiled()[usual:]; len(later) > 0 {
		t.Errorf("the take compiled %q", later)
	}
}
