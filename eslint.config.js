import css from '@eslint/css';
import js from '@eslint/js';
import nx from '@nx/eslint-plugin';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';
import { noImportCycle } from './tools/workspace/no-import-cycle.js';

const scripts = ['**/*.{js,mjs,cjs,ts,tsx}'];
const tests = ['**/*.test.ts', '**/*.fixture.ts'];
const onlyApps = 'Only an app touches the process.';
const libraries = [
  'layer:pure',
  'layer:io',
  'layer:shared',
  'layer:domain',
  'layer:on-engine',
  'layer:command',
];

const depConstraints = [
  { sourceTag: 'layer:pure', onlyDependOnLibsWithTags: libraries.slice(0, 1) },
  { sourceTag: 'layer:io', onlyDependOnLibsWithTags: libraries.slice(0, 2) },
  { sourceTag: 'layer:shared', onlyDependOnLibsWithTags: libraries.slice(0, 2) },
  { sourceTag: 'layer:domain', onlyDependOnLibsWithTags: libraries.slice(0, 3) },
  // A controller that runs its jobs on the engine may import that, and no other domain package.
  { sourceTag: 'layer:on-engine', onlyDependOnLibsWithTags: [...libraries.slice(0, 3), 'has-engine'] },
  { sourceTag: 'layer:command', onlyDependOnLibsWithTags: libraries },
  { sourceTag: 'layer:app', onlyDependOnLibsWithTags: libraries },
  // Only the kubectl plugin may import the web page, so it cannot reach an operator's bundle.
  { sourceTag: 'layer:page', onlyDependOnLibsWithTags: ['layer:pure', 'layer:command'] },
  { sourceTag: 'layer:plugin', onlyDependOnLibsWithTags: [...libraries, 'layer:page'] },
  { sourceTag: 'layer:tool', onlyDependOnLibsWithTags: [...libraries, 'layer:tool'] },
  { sourceTag: 'layer:test', onlyDependOnLibsWithTags: [...libraries, 'layer:tool', 'shares-fixtures'] },
];

export default defineConfig(
  { ignores: ['**/dist/', '.nx/', '**/*.generated.*'] },
  {
    files: ['**/*.css'],
    language: 'css/css',
    plugins: { css },
    extends: ['css/recommended'],
    rules: {
      // The variables are defined in theme.css, and ESLint reads one file at a time.
      'css/no-invalid-properties': ['error', { allowUnknownVariables: true }],
      'css/use-baseline': ['error', { available: 2024 }],
    },
  },
  {
    files: scripts,
    extends: [js.configs.recommended, ts.configs.strict],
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
    files: ['**/*.{ts,tsx}'],
    ignores: tests,
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      complexity: ['error', { max: 20, variant: 'modified' }],
      'max-depth': ['error', 4],
    },
  },
  {
    files: ['packages/*/src/**/*.{ts,tsx}'],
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
    files: scripts,
    ignores: ['packages/kube-client/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ group: ['@kubernetes/client-node'], message: 'Go through @muster/kube-client.' }] },
      ],
    },
  },
  // The engine lies below both the v1 frameworks and TrainJob, although it shares a package with the first.
  {
    files: ['packages/training-job-controller/src/**/*.ts', 'packages/trainjob-controller/src/**/*.ts'],
    ignores: [...tests, 'packages/training-job-controller/src/{frameworks/**,index.ts,flags.ts}'],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: [
            { regex: '/frameworks/', message: 'The engine must not depend on a framework.' },
            { regex: '^@muster/training-job-controller$', message: 'Import its entry point /engine.' },
          ],
        },
      ],
    },
  },
);
