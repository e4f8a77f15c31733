package userfile

import "testing"

func TestWindowsPathsAreReadUnderWSL(t *testing.T) {
	for _, c := range []struct{ distribution, dir, path, want string }{
		{"Ubuntu", "/home/me", `D:\AI\my models`, "/mnt/d/AI/my models"},
		{"Ubuntu", "/mnt/c/ComfyUI", `e:/store/`, "/mnt/e/store/"},
		{"Ubuntu", "/mnt/c/ComfyUI", `..\models\loras`, "/mnt/c/models/loras"},
		{"Ubuntu", "/mnt/c/ComfyUI", "/opt/models", "/opt/models"},
		{"Ubuntu", "/home/me", `odd\name`, `/home/me/odd\name`},
		{"Ubuntu", "/mnt/data", `odd\name`, `/mnt/data/odd\name`},
		{"", "/mnt/c/ComfyUI", `D:\AI`, `/mnt/c/ComfyUI/D:\AI`},
	} {
		t.Setenv("WSL_DISTRO_NAME", c.distribution)
		if got := Resolve(c.dir, c.path); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}
