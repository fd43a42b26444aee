//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// install copies this program into dir, which is a volume that the main container mounts too. The kubelet may run an
// init container again, so an earlier copy is replaced in one step, and the state beside it is left alone.
func install(dir string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()

	partial, err := os.CreateTemp(dir, ".restart-wrapper-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())

	_, err = io.Copy(partial, self)
	// The main container's image may name another user than this one's.
	if err := errors.Join(err, partial.Chmod(0o555), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), filepath.Join(dir, "restart-wrapper"))
}
