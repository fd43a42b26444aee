//go:build linux

package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

// The runtime reads stdout and stderr independently, so a line on one can overtake earlier lines on the other.
const (
	// The wrapper waits at most this long for the runtime to read what is in a pipe.
	drainLimit = time.Second
	// After the runtime has read a line, it gets this long to put it in the log.
	settleTime = 10 * time.Millisecond
	// The operator reads the last ten lines, so this many may follow one of the wrapper's and not hide it.
	harmlessBacklog = 5
)

// output is the container's log, which the command and the wrapper share.
type output struct {
	// streams holds stdout and stderr. With a terminal it is empty, and the command writes there itself.
	streams []*stream
}

func newOutput() (*output, error) {
	o := &output{}
	if isTerminal(syscall.Stdout) {
		return o, nil
	}
	for _, to := range []*os.File{os.Stdout, os.Stderr} {
		s, err := newStream(to)
		if err != nil {
			return nil, fmt.Errorf("cannot make a pipe for the command's output: %w", err)
		}
		o.streams = append(o.streams, s)
	}
	return o, nil
}

// forCommand returns the descriptors that become the command's stdout and stderr.
func (o *output) forCommand() (stdout, stderr int) {
	if len(o.streams) == 0 {
		return syscall.Stdout, syscall.Stderr
	}
	for _, s := range o.streams {
		// Some programs make their output non-blocking, and the next attempt would inherit that.
		syscall.SetNonblock(s.writeEnd, false)
	}
	return o.streams[0].writeEnd, o.streams[1].writeEnd
}

func (o *output) setEndLinesAfter(age time.Duration) {
	for _, s := range o.streams {
		s.setEndLinesAfter(age)
	}
}

// say writes one of the wrapper's lines, on a line of its own, after everything that the command has written so far.
// It reports whether so much of that may still be on its way to the log that the line will not be among the last.
func (o *output) say(format string, args ...any) (mayBeHidden bool) {
	line := "muster: " + fmt.Sprintf(format, args...) + "\n"
	if len(o.streams) == 0 {
		// The wrapper does not see what reaches a terminal, so it assumes that a line is unfinished.
		os.Stderr.WriteString("\n" + line)
		return false
	}

	for _, s := range o.streams {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.flush()
		s.endLine()
	}
	stdout, stderr := o.streams[0], o.streams[1]
	awaitLogged(syscall.Stdout, stdout.lastWrite)
	stderr.write([]byte(line))
	return stdout.backlogNow() > harmlessBacklog
}

// awaitSaid keeps the first lines of a command that is about to start from overtaking the wrapper's last one.
func (o *output) awaitSaid() {
	awaitLogged(syscall.Stderr, time.Now())
}

// close copies the last of the output, and adds nothing to it. Nothing can be written afterwards.
func (o *output) close() {
	for _, s := range o.streams {
		s.mutex.Lock()
		s.flush()
	}
}

func awaitLogged(fd int, lastWrite time.Time) {
	lastUnread := lastWrite
	for began := time.Now(); unreadBytes(fd) > 0 && time.Since(began) < drainLimit; lastUnread = time.Now() {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(settleTime - time.Since(lastUnread))
}
