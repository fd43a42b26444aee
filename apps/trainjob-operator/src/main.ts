#!/usr/bin/env node
import process from 'node:process';
import { runProgram } from '@muster/controller-runtime';
import { setUpTrainJobs, trainJobFlags } from '@muster/trainjob-controller';
import manifest from '../package.json' with { type: 'json' };

process.exitCode = await runProgram(
  {
    name: 'trainjob-operator',
    version: manifest.version,
    summary: "Runs Kubeflow Trainer's TrainJobs as pods, with no JobSet or Job in between.",
    flags: trainJobFlags,
    setUp: setUpTrainJobs,
  },
  process,
);
