package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
)

// A digest names a blob: by SHA-256 for a large file, and by git's object ID for a small one.
type digest string

var (
	digestForm = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

	errWrongHash = errors.New("its hash is wrong")
)

func (d digest) isValid() bool { return digestForm.MatchString(string(d)) }

func (d digest) check(ctx context.Context, content io.Reader, size int64) error {
	hasher := sha256.New()
	if len(d) == 2*sha1.Size {
		hasher = sha1.New()
		fmt.Fprintf(hasher, "blob %d\x00", size)
	}
	for ctx.Err() == nil {
		if _, err := io.CopyN(hasher, content, 64<<20); errors.Is(err, io.EOF) {
			if got := hex.EncodeToString(hasher.Sum(nil)); got != string(d) {
				return fmt.Errorf("%w (%.12s, not %.12s)", errWrongHash, got, d)
			}
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (d digest) checkFile(ctx context.Context, path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	return d.check(ctx, file, size)
}
