#!/usr/bin/env node
import './no-deprecation.ts';
import process from 'node:process';
import { setFlagsFromString } from 'node:v8';
import { runProgram } from '@muster/controller-runtime';
import { setUpTraining, trainingFlags } from '@muster/training-job-controller';
import manifest from '../package.json' with { type: 'json' };

// The work comes in bursts of I/O, in which V8's optimiser and helper threads cost more CPU and memory than they save.
setFlagsFromString('--no-opt');
setFlagsFromString('--no-parallel-scavenge');
// Left alone, the heap grows to four times what is alive before it is collected.
setFlagsFromString('--heap-growing-percent=20');

process.exitCode = await runProgram(
  {
    name: 'training-operator',
    version: manifest.version,
    summary: "Runs Kubeflow's kubeflow.org/v1 training jobs.",
    flags: trainingFlags,
    setUp: setUpTraining,
  },
  process,
);
