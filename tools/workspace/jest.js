#!/usr/bin/env -S node --experimental-vm-modules --disable-warning=ExperimentalWarning --interrupt-budget=1000000 --max-semi-space-size=64
// Runs jest in the current folder, with the shared settings and, over them, those of the folder's `jest.config.js`.
// That file may also name a `clusterOwner`: a program that calls `serveTestFiles`, and runs for as long as jest does.
// Of the flags above, jest needs the first to load ES modules. The last two save a fifth of its CPU time. jest loads
// every module anew for each test file, so most code runs too briefly to repay optimizing, and most objects die young.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { run } from 'jest';
import shared from './jest.config.js';

/** Resolves to the path of its socket. It ends by itself when this process does. */
async function startClusterOwner(program) {
  const owner = fork(new URL('run.js', import.meta.url), [program], { execArgv: [] });
  const [socket] = await Promise.race([once(owner, 'message'), once(owner, 'exit')]);
  if (typeof socket !== 'string') throw new Error(`${program} ended before it listened`);
  owner.unref();
  owner.channel.unref();
  return socket;
}

const file = resolve('jest.config.js');
const { clusterOwner, ...own } = existsSync(file) ? (await import(pathToFileURL(file).href)).default : {};
if (clusterOwner) process.env.MUSTER_CLUSTER_OWNER = await startClusterOwner(clusterOwner);
const config = { ...shared, rootDir: process.cwd(), ...own };
await run(['--config', JSON.stringify(config), ...process.argv.slice(2)]);
