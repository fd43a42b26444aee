//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
	"time"
)

// The operator reads only the end of the log, so a wrapper that waits repeats its line.
const (
	// The kubelet may have rotated the log.
	repeatEvery = 30 * time.Second
	// The last of the command's stdout may have reached the log after the line. This pause doubles with each repeat.
	firstRepeatAfterBurst = 250 * time.Millisecond
)

const exitTerminated = exitSignalBase + int(syscall.SIGTERM)

// wrapper alternates between waiting for an attempt and running it. One goroutine makes every decision and reaps every
// child, so a pid that it signals cannot have been reused.
type wrapper struct {
	runOptions
	state   *state
	output  *output
	signals *signals

	fileChanged <-chan struct{}
	fileContent []byte
	// instruction is the last valid one that was not about an earlier attempt.
	instruction instruction
}

func newWrapper(options runOptions) (w *wrapper, err error) {
	w = &wrapper{runOptions: options, signals: catchSignals(), fileChanged: watchFile(options.instructionFile)}
	if w.state, err = loadState(options.stateDir); err != nil {
		return nil, err
	}
	if w.output, err = newOutput(); err != nil {
		return nil, err
	}
	return w, nil
}

// run returns the container's exit code.
func (w *wrapper) run() int {
	defer w.output.close()

	// The kubelet starts a container only after the last one has gone, with all of its processes.
	lastEnding := "has failed"
	for w.awaitAttempt(lastEnding) {
		if code, stopped := w.runAttempt(); !stopped {
			return code
		}
		lastEnding = "has stopped"
	}
	return exitTerminated
}

// awaitAttempt is the barrier. It returns true when an unused attempt may start, and false on SIGTERM.
func (w *wrapper) awaitAttempt(lastEnding string) bool {
	var repeat <-chan time.Time
	pause := firstRepeatAfterBurst
	report := func() {
		if mayBeHidden := w.output.say("attempt %d %s; waiting for the next", w.state.used, lastEnding); mayBeHidden {
			repeat = time.After(pause)
			pause *= 2
		} else {
			repeat = time.After(repeatEvery)
		}
	}
	if w.state.used > 0 {
		report()
	}

	for {
		if err := w.readInstruction(); err != nil {
			w.output.say("the annotation muster/wrapper-instruction is ignored, because %v", err)
		}
		if w.instruction.attempt > w.state.used {
			if !w.instruction.stop {
				return len(w.signals.terminate) == 0
			}
			w.use(w.instruction.attempt)
			lastEnding = "has stopped"
			report()
		}

		select {
		case <-w.fileChanged:
		case <-repeat:
			report()
		case <-w.signals.child:
			reap(0)
		case <-w.signals.other:
		case <-w.signals.terminate:
			return false
		}
	}
}

// readInstruction keeps the last instruction if the file is missing, empty or damaged. It reports each damage once.
func (w *wrapper) readInstruction() error {
	content, _ := os.ReadFile(w.instructionFile)
	if len(content) == 0 || bytes.Equal(content, w.fileContent) {
		return nil
	}
	w.fileContent = content
	next, err := parseInstruction(content)
	if err == nil && next.attempt >= w.state.used {
		w.instruction = next
		w.output.setEndLinesAfter(next.endLinesAfter)
	}
	return err
}

// use ends the container if it cannot store the attempt, because a later container could otherwise run it again.
func (w *wrapper) use(attempt int64) {
	if err := w.state.use(attempt); err != nil {
		w.reportError(err)
		os.Exit(exitCannotStart)
	}
}

// reportError also makes the error the container's termination message, which the pod's status shows.
func (w *wrapper) reportError(err error) {
	w.output.say("%v", err)
	w.setTerminationMessage(fmt.Sprintf("muster: %v", err))
}

func (w *wrapper) setTerminationMessage(message string) {
	// The kubelet provides the file. A container can do without it, so an error is ignored.
	if file, err := os.OpenFile(w.terminationLog, os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		file.WriteString(message)
		file.Close()
	}
}
