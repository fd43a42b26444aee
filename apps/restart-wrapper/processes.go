//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// As a pid for kill, this means every process in the PID namespace except PID 1. That includes those that have left the
// command's session, and those from `kubectl exec`, which are not the wrapper's descendants.
const everyOtherProcess = -1

// reap collects every child that has ended, which for PID 1 includes orphans. If the command is among them, it returns
// the command's exit code.
func reap(command int) (code int, ended bool) {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case pid <= 0:
			return code, ended
		case pid != command:
		case status.Exited():
			code, ended = status.ExitStatus(), true
		case status.Signaled():
			code, ended = exitSignalBase+int(status.Signal()), true
		case status.StopSignal() == syscall.SIGTSTP:
			// Ctrl-Z does not suspend a command that is PID 1, and here no shell could resume it.
			syscall.Kill(-command, syscall.SIGCONT)
		}
	}
}

func othersExist() bool {
	reap(0)
	return !errors.Is(syscall.Kill(everyOtherProcess, 0), syscall.ESRCH)
}

// killOthers returns nil once the wrapper is the container's only process. That has no time limit, since a process
// keeps its GPU and its ports for as long as it takes to die.
func killOthers() error {
	began := time.Now()
	for pause := time.Millisecond; othersExist(); pause = min(2*pause, 20*time.Millisecond) {
		syscall.Kill(everyOtherProcess, syscall.SIGKILL)
		// Another user's process may be about to end by itself, as a short command under sudo is.
		if time.Since(began) > time.Second {
			if pid, found := findUnkillable(); found {
				return fmt.Errorf("process %d belongs to another user, so the container exits to end it", pid)
			}
		}
		time.Sleep(pause)
	}
	return nil
}

// findUnkillable tries each process, because a kill of everyOtherProcess skips those that it may not signal.
func findUnkillable() (pid int, found bool) {
	for _, pid := range otherPids() {
		if errors.Is(syscall.Kill(pid, 0), syscall.EPERM) {
			return pid, true
		}
	}
	return 0, false
}

// signalHandlers sends the signal to each process that handles it, and returns their pids.
func signalHandlers(signal syscall.Signal) (signalled []int) {
	for _, pid := range otherPids() {
		if handles(pid, signal) && syscall.Kill(pid, signal) == nil {
			signalled = append(signalled, pid)
		}
	}
	return signalled
}

func exists(pid int) bool {
	return syscall.Kill(pid, 0) == nil
}

// handles is true if the process catches the signal, or blocks it, as it must in order to use sigwait or signalfd.
func handles(pid int, signal syscall.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.SplitSeq(string(status), "\n") {
		name, value, _ := strings.Cut(line, ":\t")
		mask, _ := strconv.ParseUint(value, 16, 64)
		if (name == "SigCgt" || name == "SigBlk") && mask&(1<<(signal-1)) != 0 {
			return true
		}
	}
	return false
}

func otherPids() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}
