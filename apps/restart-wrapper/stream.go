//go:build linux

package main

import (
	"bytes"
	"os"
	"sync"
	"syscall"
	"time"
)

// stream copies the command's stdout or stderr to the container's. Only by seeing the bytes can the wrapper know that a
// line is unfinished. The container runtime holds such a line back, and would join it to whatever comes next.
type stream struct {
	// The command writes to writeEnd. The pipe serves every attempt, so nothing ever waits for it to be closed.
	readEnd, writeEnd int
	to                *os.File

	// The mutex is held from a read until its bytes are written, so whoever holds it knows that none are in between.
	mutex     sync.Mutex
	buffer    []byte
	lastWrite time.Time
	// backlog is how many lines a slow container runtime may still have had to log after lastWrite.
	backlog int
	// lineBegan is zero unless a line is unfinished.
	lineBegan     time.Time
	endLinesAfter time.Duration
	lineTimer     *time.Timer
}

const (
	// This is the capacity of a pipe.
	bufferSize = 64 << 10
	// A runtime on a starved node is assumed to log a line in this time, and to be no more lines behind than this.
	slowestLine = 10 * time.Millisecond
	maxBacklog  = 1000
)

func newStream(to *os.File) (*stream, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(ends[0], true); err != nil {
		return nil, err
	}
	poller, err := os.NewFile(uintptr(ends[0]), "pipe").SyscallConn()
	if err != nil {
		return nil, err
	}

	s := &stream{readEnd: ends[0], writeEnd: ends[1], to: to, buffer: make([]byte, bufferSize)}
	s.lineTimer = time.AfterFunc(0, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.endLineWhenDue()
	})
	// Read calls the function whenever the pipe has become readable, for as long as the function returns false.
	go poller.Read(func(uintptr) bool {
		for count := 1; count > 0; {
			s.mutex.Lock()
			count = s.copyOnce()
			s.mutex.Unlock()
		}
		return false
	})
	return s, nil
}

func (s *stream) setEndLinesAfter(age time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.endLinesAfter = age
	s.endLineWhenDue()
}

// The caller of each method below holds the mutex.

// flush copies what the pipe holds now. It does not read until the pipe is empty, which a busy writer could prevent.
func (s *stream) flush() {
	for left := unreadBytes(s.readEnd); left > 0; {
		count := s.copyOnce()
		if count == 0 {
			return
		}
		left -= count
	}
}

func (s *stream) copyOnce() int {
	count, _ := syscall.Read(s.readEnd, s.buffer)
	if count <= 0 {
		return 0
	}
	s.write(s.buffer[:count])
	return count
}

func (s *stream) write(data []byte) {
	// If the log cannot be written, its output is lost, which is no reason to disturb the training.
	s.to.Write(data)
	s.backlog = min(s.backlogNow()+bytes.Count(data, []byte{'\n'}), maxBacklog)
	s.lastWrite = time.Now()
	if data[len(data)-1] == '\n' {
		s.lineBegan = time.Time{}
	} else if s.lineBegan.IsZero() || bytes.IndexByte(data, '\n') >= 0 {
		s.lineBegan = s.lastWrite
		s.endLineWhenDue()
	}
}

func (s *stream) backlogNow() int {
	return max(s.backlog-int(time.Since(s.lastWrite)/slowestLine), 0)
}

func (s *stream) endLine() {
	if !s.lineBegan.IsZero() {
		s.write([]byte{'\n'})
	}
}

func (s *stream) endLineWhenDue() {
	if s.endLinesAfter == 0 || s.lineBegan.IsZero() {
		return
	}
	if left := s.endLinesAfter - time.Since(s.lineBegan); left > 0 {
		s.lineTimer.Reset(left)
	} else {
		s.endLine()
	}
}
