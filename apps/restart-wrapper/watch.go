//go:build linux

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// Some sandboxes accept an inotify watch, and then report no change that is made from outside.
	pollWithInotify = time.Second
	// All containers of one user on a node share fs.inotify.max_user_instances, so there may be none left.
	pollWithoutInotify = 50 * time.Millisecond
)

// watchFile returns a channel that receives whenever the file may have changed.
func watchFile(path string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	// The kubelet never writes to a file of a downward API volume. It renames a link in the same directory, `..data`,
	// through which the file's name resolves.
	events, err := watchDirectory(filepath.Dir(path))
	go func() {
		buffer := make([]byte, 4096)
		for {
			if err == nil {
				events.SetReadDeadline(time.Now().Add(pollWithInotify))
				if _, err = events.Read(buffer); os.IsTimeout(err) {
					err = nil
				}
			} else {
				time.Sleep(pollWithoutInotify)
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed
}

func watchDirectory(dir string) (*os.File, error) {
	fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	if _, err := syscall.InotifyAddWatch(fd, dir, syscall.IN_CREATE|syscall.IN_MOVED_TO|syscall.IN_CLOSE_WRITE); err != nil {
		syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "inotify"), nil
}
