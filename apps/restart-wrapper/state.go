//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// state is what a container leaves for the next one in the same pod.
//
// The number is stored as the target of a symbolic link. A link is created whole, so neither SIGKILL nor a loss of
// power can leave half a number. A file would need fsync for that, which can take seconds beside a checkpoint.
type state struct {
	link string
	// used is the highest attempt that was started or told to stop. It and all before it must never start again.
	used int64
}

func loadState(dir string) (*state, error) {
	s := &state{link: filepath.Join(dir, "used-attempt")}
	target, err := os.Readlink(s.link)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		s.used, err = strconv.ParseInt(target, 10, 64)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the last attempt from --state-dir %q: %w", dir, err)
	}
	return s, nil
}

// use must succeed before the wrapper acts on the attempt.
func (s *state) use(attempt int64) error {
	if attempt <= s.used {
		return nil
	}
	next := s.link + ".next"
	// A container that was killed between the two steps below has left this link behind.
	os.Remove(next)
	err := os.Symlink(strconv.FormatInt(attempt, 10), next)
	if err == nil {
		err = os.Rename(next, s.link)
	}
	if err != nil {
		return s.writeError(err)
	}
	s.used = attempt
	return nil
}

// forget lets the next container run the current attempt again.
func (s *state) forget() error {
	if err := os.Remove(s.link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s.writeError(err)
	}
	return nil
}

func (s *state) writeError(err error) error {
	return fmt.Errorf("cannot write to --state-dir %q, which must be a writable volume: %w", filepath.Dir(s.link), errors.Unwrap(err))
}
