//go:build linux

package main

import (
	"syscall"
	"unsafe"
)

func isTerminal(fd int) bool {
	return ioctl(fd, syscall.TCGETS, unsafe.Pointer(new(syscall.Termios)))
}

func isControllingTerminal(fd int) bool {
	return ioctl(fd, syscall.TIOCGPGRP, unsafe.Pointer(new(int32)))
}

// unreadBytes takes either end of a pipe. For anything else it returns 0.
func unreadBytes(fd int) int {
	var info syscall.Stat_t
	var count int32
	if syscall.Fstat(fd, &info) == nil && info.Mode&syscall.S_IFMT == syscall.S_IFIFO {
		ioctl(fd, syscall.TIOCINQ, unsafe.Pointer(&count))
	}
	return int(count)
}

func ioctl(fd int, request uintptr, result unsafe.Pointer) (ok bool) {
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), request, uintptr(result))
	return errno == 0
}
