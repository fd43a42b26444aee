#!/usr/bin/env node
import './no-deprecation.ts';
import process from 'node:process';
import { runProgram } from '@muster/controller-runtime';
import { setUpShuffle, shuffleFlags } from '@muster/rss-controller';
import manifest from '../package.json' with { type: 'json' };

process.exitCode = await runProgram(
  {
    name: 'rss-operator',
    version: manifest.version,
    summary: "Runs Apache Uniffle's shuffle services, and drains each server before it goes.",
    flags: shuffleFlags,
    setUp: setUpShuffle,
  },
  process,
);
