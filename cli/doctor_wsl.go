package cli

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/h3studio/h3studio/internal/userfile"
)

// wsl reports what WSL2 hides from the other checks. root is the file system, and free is disk.Free.
func (c *diagnosis) wsl(root fs.FS, free func(dir string) (int64, bool), modelDir string) {
	release, _ := fs.ReadFile(root, "proc/sys/kernel/osrelease") // other systems have no such file
	if !strings.Contains(string(release), "microsoft-standard") {
		return
	}
	c.ok("WSL2", "kernel %s", strings.TrimSpace(string(release)))

	const roomForTheInt8Set = 40 << 30
	var kibibytes int64
	memory, _ := fs.ReadFile(root, "proc/meminfo")
	_, _ = fmt.Sscanf(string(memory), "MemTotal: %d", &kibibytes)
	if bytes := kibibytes << 10; bytes < roomForTheInt8Set {
		c.note("WSL2 memory", "WSL2 has %s, by default half of the PC's. Weights that fit neither that nor the GPU are "+
			`read from disk. To raise it, set memory= under [wsl2] in %%UserProfile%%\.wslconfig, and run `+
			"`wsl --shutdown`", size(bytes))
	} else {
		c.ok("WSL2 memory", "%s", size(bytes))
	}

	virtual, _ := free("/")
	if _, err := fs.Stat(root, "mnt/c/Windows"); err != nil {
		c.note("WSL2 disk", "the virtual disk shows %s free, but can only grow by what its Windows drive has free",
			size(virtual))
	} else if drive, known := free("/mnt/c"); known && drive < virtual {
		c.note("WSL2 disk", "the virtual disk shows %s free, but drive C:, which holds it unless you moved it, has %s",
			size(virtual), size(drive))
	}

	if absolute, err := filepath.Abs(modelDir); err == nil && modelDir != "" && userfile.OnWindowsDrive(absolute) {
		c.note("WSL2 model", "%s is on a Windows drive, which WSL2 reads slowly: copy it to your Linux home, "+
			"or run h3studio for Windows", modelDir)
	}
}
