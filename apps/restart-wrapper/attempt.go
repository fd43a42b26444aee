//go:build linux

package main

import (
	"cmp"
	"slices"
	"syscall"
	"time"
)

// Nothing tells the wrapper when a process that is not its child ends, so it looks this often while it waits for one.
const leftoverPoll = 10 * time.Millisecond

// Once a program has saved its state and exited, the rest of its pipeline gets this long to pass on its last output.
const pipelineTime = time.Second

// attempt is one run of the command.
type attempt struct {
	*wrapper
	// pid is 0 once the command has ended, and exitCode is then set.
	pid      int
	exitCode int
	// stopBegan is zero until an instruction stops this attempt.
	stopBegan time.Time
	graceOver <-chan time.Time
	// terminating is set by SIGTERM, after which the container must exit.
	terminating bool
	// checkpointSent is the checkpoint signal, once the command has been sent it.
	checkpointSent syscall.Signal
}

// runAttempt runs the instruction's attempt. If that is stopped, none of its processes is left, and the container goes
// on. Otherwise the container must exit with the code.
func (w *wrapper) runAttempt() (code int, stopped bool) {
	a := &attempt{wrapper: w}
	a.start()
	a.awaitProcesses()
	killError := killOthers()

	// When one rank stops, its peers often crash. If the stop has arrived by now, that need not cost a new container.
	a.followInstruction()
	if a.isStopping() {
		if killError == nil && !a.terminating && len(a.signals.terminate) == 0 {
			return 0, true
		}
		// The attempt was cut short, so the command's own code, which may be 0, must not make the pod succeed.
		a.exitCode = exitTerminated
	}

	switch {
	case a.exitCode == 0:
		if err := a.state.forget(); err != nil {
			a.output.say("%v", err)
		}
	case killError != nil:
		// The kernel kills what is left when PID 1 exits. Only the next container can say that nothing is left.
		a.output.say("%v", killError)
	case a.terminating:
		a.output.say("attempt %d has failed with exit code %d, because its container was told to stop", a.state.used, a.exitCode)
	default:
		a.output.say("attempt %d has failed with exit code %d", a.state.used, a.exitCode)
	}
	return a.exitCode, false
}

func (a *attempt) start() {
	a.use(a.instruction.attempt)
	// A stopped attempt may have left a message, which the kubelet would report as the cause of this one's failure.
	a.setTerminationMessage("")
	a.output.say("attempt %d starts", a.state.used)
	a.output.awaitSaid()

	var err error
	stdout, stderr := a.output.forCommand()
	a.signals.withOriginalDispositions(func() { a.pid, err = startCommand(a.command, a.state.used, stdout, stderr) })
	if err != nil {
		a.reportError(err)
		a.exitCode = exitCannotStart
	}
}

// awaitProcesses returns when the grace is over or the command has ended. After a checkpoint signal, it also waits for
// the processes that outlive the command and handle that signal.
func (a *attempt) awaitProcesses() {
	for a.pid != 0 {
		if !a.handleEvent(nil) {
			return
		}
	}
	if a.checkpointSent == 0 {
		return
	}
	// The command is often a shell, which the signal ends without reaching the program that has the state to save.
	// That program may need the others, such as a `tee` or a data loader, so the signal must not end those.
	saving := signalHandlers(a.checkpointSent)
	for savedAt := time.Now(); len(saving) > 0 && othersExist(); {
		if slices.ContainsFunc(saving, exists) {
			savedAt = time.Now()
		}
		if time.Since(savedAt) > pipelineTime || !a.handleEvent(time.After(leftoverPoll)) {
			return
		}
	}
}

// handleEvent waits for one event or the timeout. It returns false if the grace is over.
func (a *attempt) handleEvent(timeout <-chan time.Time) bool {
	select {
	case <-a.signals.child:
		if code, ended := reap(a.pid); ended {
			a.pid, a.exitCode = 0, code
		}
	case <-a.fileChanged:
		a.followInstruction()
	case <-a.signals.terminate:
		a.terminating = true
		a.askToExit()
	case received := <-a.signals.other:
		a.signalCommand(received.(syscall.Signal))
	case <-timeout:
	case <-a.graceOver:
		a.output.say("attempt %d is stopping; its grace is over, so it is killed", a.state.used)
		return false
	}
	return true
}

// followInstruction stops the attempt if it is told to, or if a later one is to run.
func (a *attempt) followInstruction() {
	// A line about a damaged instruction would count as the command's progress, so the error is dropped.
	a.readInstruction()
	next := a.instruction
	if next.stop {
		a.use(next.attempt)
	} else if next.attempt <= a.state.used || a.isStopping() {
		return
	}

	if !a.isStopping() {
		a.output.say("attempt %d is stopping; it has %v to exit", a.state.used, next.grace)
		a.stopBegan = time.Now()
		a.askToExit()
	}
	a.graceOver = time.After(time.Until(a.stopBegan.Add(next.grace)))
}

func (a *attempt) isStopping() bool {
	return !a.stopBegan.IsZero()
}

// askToExit sends nothing after a checkpoint signal, because a second signal could interrupt the saving.
func (a *attempt) askToExit() {
	if a.checkpointSent == 0 {
		a.checkpointSent = a.instruction.checkpointSignal
		a.signalCommand(cmp.Or(a.checkpointSent, syscall.SIGTERM))
	}
}

func (a *attempt) signalCommand(signal syscall.Signal) {
	if a.pid != 0 {
		syscall.Kill(a.pid, signal)
	}
}
