//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"syscall"
	"time"
)

// instruction is the operator's WrapperInstruction: see packages/crd-schema/src/annotations/wrapper-instruction.ts.
type instruction struct {
	// attempt is the one to run, or with stop the last one that must not run.
	attempt int64
	stop    bool
	grace   time.Duration
	// The next two are zero when they are off.
	checkpointSignal syscall.Signal
	endLinesAfter    time.Duration
}

// This is also Kubernetes' default for terminationGracePeriodSeconds.
const defaultGrace = 30 * time.Second

var checkpointSignals = map[string]syscall.Signal{
	"SIGUSR1": syscall.SIGUSR1,
	"SIGUSR2": syscall.SIGUSR2,
	"SIGTERM": syscall.SIGTERM,
	"SIGINT":  syscall.SIGINT,
	"SIGHUP":  syscall.SIGHUP,
	"SIGQUIT": syscall.SIGQUIT,
}

// parseInstruction accepts what the operator's own reader does, so that both agree on what a pod has been told.
// Decoding into a struct would not do that: it matches names in any case, and takes null for any type.
func parseInstruction(text []byte) (instruction, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return instruction{}, errors.New("it is not a JSON object")
	}

	parsed := instruction{grace: defaultGrace}
	for name, raw := range fields {
		// A number that is too large to decode stays nil, which matters only in a field that is known.
		var value any
		json.Unmarshal(raw, &value)
		valid := true
		switch name {
		case "attempt":
			parsed.attempt, valid = wholeNumber(value, 1)
		case "stop":
			parsed.stop, valid = true, value == true
		case "graceSeconds":
			parsed.grace, valid = seconds(value, 0)
		case "checkpointSignal":
			signalName, _ := value.(string)
			parsed.checkpointSignal, valid = checkpointSignals[signalName]
		case "endLinesAfterSeconds":
			parsed.endLinesAfter, valid = seconds(value, 1)
		}
		if !valid {
			return instruction{}, fmt.Errorf("its %s is not valid", name)
		}
	}
	if parsed.attempt == 0 {
		return instruction{}, errors.New("it has no attempt")
	}
	return parsed, nil
}

func wholeNumber(value any, least float64) (int64, bool) {
	number, isNumber := value.(float64)
	return int64(number), isNumber && number == math.Trunc(number) && least <= number && number < 1<<53
}

func seconds(value any, least float64) (time.Duration, bool) {
	count, valid := wholeNumber(value, least)
	// A Duration overflows at 292 years, and this cap is 68.
	return time.Duration(min(count, math.MaxInt32)) * time.Second, valid
}
