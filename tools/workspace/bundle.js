#!/usr/bin/env node
// Bundles the app in the current folder into one file that runs under Node and Deno.
import { builtinModules } from 'node:module';
import { build } from 'esbuild';

await build({
  entryPoints: ['src/main.ts'],
  outfile: 'dist/main.js',
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  conditions: ['muster-source'],
  // Deno refuses some built-in modules under their bare names.
  alias: Object.fromEntries(
    builtinModules.filter((name) => !name.startsWith('node:')).map((name) => [name, `node:${name}`]),
  ),
  // CommonJS dependencies load built-in modules through `require`.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  // V8 keeps the source, at two bytes a character if one comment is not Latin-1. Names stay, for stack traces.
  minifyWhitespace: true,
  lineLimit: 120,
  logLevel: 'warning',
});
