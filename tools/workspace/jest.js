#!/usr/bin/env -S node --experimental-vm-modules --disable-warning=ExperimentalWarning
// Runs jest in the current folder, with the shared settings and, over them, those of the folder's `jest.config.js`.
// jest needs the flag above to load ES modules.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { run } from 'jest';
import shared from './jest.config.js';

const file = resolve('jest.config.js');
const own = existsSync(file) ? (await import(pathToFileURL(file).href)).default : {};
const config = { ...shared, rootDir: process.cwd(), ...own };
await run(['--config', JSON.stringify(config), ...process.argv.slice(2)]);
