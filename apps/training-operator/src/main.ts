#!/usr/bin/env node
import process from 'node:process';
import { runProgram } from '@muster/controller-runtime';
import { setUpTraining, trainingFlags } from '@muster/training-job-controller';
import manifest from '../package.json' with { type: 'json' };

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
