#!/usr/bin/env node
import process from 'node:process';
import { runProgram } from '@muster/controller-runtime';
import { setUpShuffle, shuffleFlags } from '@muster/rss-controller';
import manifest from '../package.json' with { type: 'json' };

process.exitCode = await runProgram(
  {
    name: 'rss-operator',
    version: manifest.version,
    summary: "Runs Apache Uniffle's shuffle services, and drains each shuffle server before it is removed.",
    flags: shuffleFlags,
    setUp: setUpShuffle,
  },
  process,
);
