//go:build linux

package main

import (
	"os"
	"os/signal"
	"syscall"
	"unsafe"
)

const lastSignal = 64

// signals has a channel for each kind, so that a flood of one kind cannot make os/signal drop another.
type signals struct {
	child     chan os.Signal
	terminate chan os.Signal
	// other receives the signals that are passed on unchanged.
	other chan os.Signal
	// ignored lists those of them that the container was started to ignore.
	ignored []os.Signal
}

func catchSignals() *signals {
	s := &signals{
		child:     make(chan os.Signal, 1),
		terminate: make(chan os.Signal, 1),
		other:     make(chan os.Signal, lastSignal),
	}
	for number := syscall.Signal(1); number <= lastSignal; number++ {
		switch number {
		case syscall.SIGCHLD:
			signal.Notify(s.child, number)
		case syscall.SIGTERM:
			signal.Notify(s.terminate, number)
		case syscall.SIGPIPE:
			// The wrapper raises this itself if the log's reader has gone, and Go would then end the program.
			signal.Notify(make(chan os.Signal, 1), number)
		case syscall.SIGURG:
			// The Go runtime sends this to its own threads.
		default:
			if isIgnored(number) {
				s.ignored = append(s.ignored, number)
			}
			signal.Notify(s.other, number)
		}
	}
	return s
}

// withOriginalDispositions calls start while the signals that were ignored are ignored again. A new program inherits
// an ignored signal, but gets the default action for one that its parent catches.
func (s *signals) withOriginalDispositions(start func()) {
	for _, each := range s.ignored {
		signal.Ignore(each)
		defer signal.Notify(s.other, each)
	}
	start()
}

// isIgnored asks the kernel, because signal.Ignored does not know about the job control signals.
func isIgnored(number syscall.Signal) bool {
	const sigIgn, maskSize = 1, 8
	var action struct{ handler, flags, restorer, mask uint64 }
	syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(number), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
	return action.handler == sigIgn
}
