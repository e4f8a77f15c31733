// Command gen writes package simd's amd64 assembly into the folder that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

// An assembler writes the routines of one instruction set.
type assembler struct {
	*build.Context
	suffix string // of each routine's name
	widest int    // lanes in a register
	lanes  int    // lanes in use
	labels int
	pool   constants
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FOLDER")
	}
	for suffix, lanes := range map[string]int{"AVX2": 8, "AVX512": 16} {
		a := &assembler{Context: build.NewContext(), suffix: suffix, widest: lanes}
		a.multiply()
		if lanes == 8 { // wider registers would not make it faster: it waits for memory
			a.transpose()
		}
		a.conversions()
		a.arithmetic()
		a.activations()
		a.reductions()
		if err := a.save(filepath.Join(os.Args[1], strings.ToLower(suffix)+"_amd64.s")); err != nil {
			log.Fatal(err)
		}
	}
}

// routine begins a function.
func (a *assembler) routine(name, signature string) {
	a.Function(name + a.suffix)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr(signature)
	a.lanes, a.labels = a.widest, 0
}

// done ends a function.
func (a *assembler) done() {
	a.VZEROUPPER()
	a.RET()
}

func (a *assembler) save(path string) error {
	a.writeConstants()
	file, err := a.Result()
	if err != nil {
		return err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "go generate"}).Print(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
