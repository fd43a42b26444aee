import { builtinModules } from 'node:module';

/** esbuild's options for one file that runs under both Node and Deno. */
export const BUNDLE_OPTIONS = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  conditions: ['muster-source'],
  alias: {
    // Deno refuses some built-in modules under their bare names.
    ...Object.fromEntries(
      builtinModules.filter((name) => !name.startsWith('node:')).map((name) => [name, `node:${name}`]),
    ),
    // A dependency of client-node loads the built-in `punycode`, which prints a deprecation warning on every run.
    // The package of the same name is its recommended replacement.
    punycode: 'punycode/punycode.js',
  },
  // CommonJS dependencies load built-in modules through `require`.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  // V8 keeps a program's source in memory, at two bytes a character if even one comment is not Latin-1. So comments
  // and whitespace are removed. Names are kept, for stack traces.
  minifyWhitespace: true,
  lineLimit: 120,
  logLevel: 'warning',
};
