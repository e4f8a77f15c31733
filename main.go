// H3studio makes videos with sound from MiniMax-H3, in the terminal.
package main

import (
	"os"

	"github.com/h3studio/h3studio/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
