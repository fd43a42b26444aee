import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));

/** The program itself. npm's launcher is a Node script, whose CPU and memory would be measured in its place. */
export const DENO = join(dirname(createRequire(import.meta.url).resolve('deno/package.json')), 'deno');
