export default {
  rootDir: process.cwd(),
  testMatch: ['<rootDir>/**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      { jsc: { parser: { syntax: 'typescript' }, target: 'es2023' }, module: { type: 'es6' } },
    ],
  },
  // Sibling packages resolve to their source, so tests need no build.
  testEnvironmentOptions: { customExportConditions: ['muster-source', 'node', 'node-addons'] },
  // nx already runs projects side by side. Suites that mostly wait for a cluster ask for more.
  maxWorkers: 1,
  // Generous, because a limit here only has to catch a hang on a busy machine.
  testTimeout: 60_000,
};
