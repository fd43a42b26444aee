#!/usr/bin/env -S node --experimental-vm-modules --disable-warning=ExperimentalWarning
// Runs jest on the project in the current folder. ES modules need the flag above.
import { fileURLToPath } from 'node:url';
import { run } from 'jest';

const config = fileURLToPath(new URL('jest.config.js', import.meta.url));
await run(['--config', config, ...process.argv.slice(2)]);
