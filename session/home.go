package session

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// A Home is where a session keeps things.
type Home struct {
	// Data holds takes and comparisons, Config the files that users edit, and Cache what can be made again.
	Data, Config, Cache string
}

// HomeAt keeps everything in one folder.
func HomeAt(dir string) Home {
	return Home{Data: dir, Config: dir, Cache: filepath.Join(dir, "cache")}
}

// UserHome is the folder named by H3STUDIO_HOME, or else the platform's user folders.
func UserHome() (Home, error) {
	if dir := os.Getenv("H3STUDIO_HOME"); dir != "" {
		return HomeAt(dir), nil
	}
	data, dataErr := userDataDir()
	config, configErr := os.UserConfigDir()
	cache, cacheErr := os.UserCacheDir()
	if errors.Join(dataErr, configErr, cacheErr) != nil {
		return Home{}, errors.New("there is no home folder to keep takes in: set HOME or H3STUDIO_HOME")
	}
	return Home{filepath.Join(data, "h3studio"), filepath.Join(config, "h3studio"), filepath.Join(cache, "h3studio")}, nil
}

func userDataDir() (string, error) {
	if runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
