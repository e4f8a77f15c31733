package disk

import "os"

// Exists follows links.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsFolder follows links.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Same sees through links and other spellings. What does not exist is the same as nothing.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
