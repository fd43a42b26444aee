import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';
import { noImportCycle } from './tools/workspace/no-import-cycle.js';

const tests = ['**/*.test.ts', '**/*.fixture.ts'];
const onlyApps = 'Only an app touches the process.';
const libraries = ['layer:pure', 'layer:io', 'layer:shared', 'layer:domain', 'layer:command'];

const depConstraints = [
  { sourceTag: 'layer:pure', onlyDependOnLibsWithTags: libraries.slice(0, 1) },
  { sourceTag: 'layer:io', onlyDependOnLibsWithTags: libraries.slice(0, 2) },
  { sourceTag: 'layer:shared', onlyDependOnLibsWithTags: libraries.slice(0, 2) },
  { sourceTag: 'layer:domain', onlyDependOnLibsWithTags: libraries.slice(0, 3) },
  { sourceTag: 'layer:command', onlyDependOnLibsWithTags: libraries },
  { sourceTag: 'layer:app', onlyDependOnLibsWithTags: libraries },
  { sourceTag: 'layer:tool', onlyDependOnLibsWithTags: [...libraries, 'layer:tool'] },
  { sourceTag: 'layer:test', onlyDependOnLibsWithTags: [...libraries, 'layer:tool'] },
];

export default defineConfig(
  { ignores: ['**/dist/', '.nx/', '**/*.generated.*'] },
  js.configs.recommended,
  ts.configs.strict,
  {
    languageOptions: { globals: globals.nodeBuiltin },
    plugins: { '@nx': nx, muster: { rules: { 'no-import-cycle': noImportCycle } } },
    rules: {
      '@nx/enforce-module-boundaries': ['error', { depConstraints }],
      'muster/no-import-cycle': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  {
    files: ['**/*.ts'],
    ignores: tests,
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      complexity: ['error', { max: 20, variant: 'modified' }],
      'max-depth': ['error', 4],
    },
  },
  {
    files: ['packages/*/src/**/*.ts'],
    ignores: tests,
    rules: {
      'no-console': 'error',
      'no-restricted-globals': ['error', { name: 'process', message: onlyApps }],
      'no-restricted-syntax': [
        'error',
        { selector: 'ImportDeclaration[source.value=/^(node:)?process$/]', message: onlyApps },
      ],
    },
  },
  {
    ignores: ['packages/kube-client/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ group: ['@kubernetes/client-node'], message: 'Go through @muster/kube-client.' }] },
      ],
    },
  },
);
