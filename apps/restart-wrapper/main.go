//go:build linux

// Command restart-wrapper is PID 1 of a training container that restarts in place. It starts and stops the container's
// own command as the operator instructs, and reports each step in the container's log. README.md has the protocol.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
)

const usage = `Usage:
  restart-wrapper install DIR
  restart-wrapper run --instruction-file=FILE --state-dir=DIR [--termination-log=FILE] -- COMMAND [ARGUMENT...]
`

const (
	exitUsage = 2
	// containerd reports this code for a container whose command cannot be started.
	exitCannotStart = 128
	// A process that a signal has ended is reported as this plus the signal's number.
	exitSignalBase = 128
)

type runOptions struct {
	instructionFile string
	stateDir        string
	terminationLog  string
	command         []string
}

func main() {
	// The runtime's memory grows with this number, and a training node may have hundreds of cores.
	runtime.GOMAXPROCS(2)

	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "install":
		if err := install(args[1]); err != nil {
			exit(1, fmt.Errorf("cannot install the wrapper in %q: %w", args[1], err))
		}
	case len(args) > 0 && args[0] == "run":
		options, err := parseRunOptions(args[1:])
		if err != nil {
			exit(exitUsage, err)
		}
		if os.Getpid() != 1 {
			exit(exitUsage, errors.New("the wrapper must be PID 1, because it kills every other process that it can see: "+
				"remove shareProcessNamespace and hostPID from the pod"))
		}
		w, err := newWrapper(options)
		if err != nil {
			exit(exitCannotStart, err)
		}
		os.Exit(w.run())
	case len(args) == 1 && args[0] == "--help":
		fmt.Print(usage)
	default:
		fmt.Fprint(os.Stderr, usage)
		os.Exit(exitUsage)
	}
}

func parseRunOptions(args []string) (runOptions, error) {
	var options runOptions
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&options.instructionFile, "instruction-file", "", "")
	flags.StringVar(&options.stateDir, "state-dir", "", "")
	flags.StringVar(&options.terminationLog, "termination-log", "", "")
	err := flags.Parse(args)
	options.command = flags.Args()
	switch {
	case err != nil:
		return options, fmt.Errorf("%w; see restart-wrapper --help", err)
	case options.instructionFile == "":
		return options, errors.New("run needs --instruction-file")
	case options.stateDir == "":
		return options, errors.New("run needs --state-dir")
	case len(options.command) == 0:
		return options, errors.New("run needs a command after --")
	}
	return options, nil
}

func exit(code int, err error) {
	fmt.Fprintf(os.Stderr, "muster: %v\n", err)
	os.Exit(code)
}
