//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// startCommand starts the container's own command as runc would have, and returns its pid. It does not use os/exec's
// Cmd, which edits the environment, and expects to be the only one that waits for children.
func startCommand(argv []string, attempt int64, stdout, stderr int) (int, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return 0, fmt.Errorf("cannot start %q: %w", argv[0], rootCause(err))
	}

	// Either way the command has a process group of its own, so its `kill 0` does not reach the wrapper.
	placement := &syscall.SysProcAttr{Setsid: true}
	if isControllingTerminal(syscall.Stdout) {
		// A new session would have no terminal.
		placement = &syscall.SysProcAttr{Foreground: true, Ctty: syscall.Stdout}
	}
	pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env:   environmentOf(attempt),
		Files: []uintptr{uintptr(syscall.Stdin), uintptr(stdout), uintptr(stderr)},
		Sys:   placement,
	})
	if err != nil {
		return 0, fmt.Errorf("cannot start %q: %w", argv[0], err)
	}
	return pid, nil
}

// environmentOf returns the container's variables in their order, with MUSTER_ATTEMPT last.
func environmentOf(attempt int64) []string {
	const prefix = "MUSTER_ATTEMPT="
	variables := os.Environ()
	// os.Environ leaves out all but the first variable of each name.
	if block, err := os.ReadFile("/proc/self/environ"); err == nil && len(block) > 0 {
		variables = strings.Split(strings.TrimSuffix(string(block), "\x00"), "\x00")
	}
	variables = slices.DeleteFunc(variables, func(each string) bool { return strings.HasPrefix(each, prefix) })
	return append(variables, fmt.Sprint(prefix, attempt))
}

// rootCause drops the layers that repeat the command's name unquoted, where a line break in it would start a new line.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
