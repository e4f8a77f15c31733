package presets_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/h3studio/h3studio/presets"
)

// A preset of the user's own is saved to a file, and found again beside the built-in ones.
func ExampleSave() {
	dir, err := os.MkdirTemp("", "presets")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "presets.toml")

	if err := presets.Save(file, presets.Preset{Name: "sketch", Speed: presets.Speed{Steps: 12, Reuse: 2}}); err != nil {
		log.Fatal(err)
	}
	library, err := presets.Load(file)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"draft", "sketch"} {
		preset, err := library.Find(name)
		fmt.Println(preset.Name, preset.BuiltIn, err)
	}
	// Output:
	// draft true <nil>
	// sketch false <nil>
}

func ExampleSpeed_Checked() {
	for _, speed := range []presets.Speed{{Reuse: 2, Layers: 45}, {Reuse: 2, CoreReuse: 2}} {
		_, err := speed.Checked()
		fmt.Println("they combine:", err == nil)
	}
	// Output:
	// they combine: true
	// they combine: false
}

func ExampleSpeed_Differences() {
	exact, quick := presets.Speed{Steps: 20}, presets.Speed{Steps: 12, BlockCache: presets.Balanced}
	for _, setting := range quick.Differences(exact) {
		fmt.Println(setting.Key, setting.Get(exact), "to", setting.Get(quick))
	}
	// Output:
	// steps 20 to 12
	// block-cache off to balanced
}
