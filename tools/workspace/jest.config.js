import { fileURLToPath } from 'node:url';

const sibling = (name) => fileURLToPath(new URL(name, import.meta.url));

/** The settings that every project shares. `jest.js` adds the project's folder and its own settings. */
export default {
  testMatch: ['<rootDir>/**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      { jsc: { parser: { syntax: 'typescript' }, target: 'es2023' }, module: { type: 'es6' } },
    ],
    '/@kubernetes/client-node/dist/index\\.js$': sibling('jest-client-node.js'),
  },
  transformIgnorePatterns: ['/node_modules/(?!@kubernetes/client-node/)'],
  testEnvironment: sibling('jest-environment.js'),
  // Sibling packages resolve to their source, so tests need no build.
  testEnvironmentOptions: { customExportConditions: ['muster-source', 'node', 'node-addons'] },
  // One project has too few files to repay the start of more workers. Suites that wait for a cluster ask for more.
  maxWorkers: 1,
  // The limit only has to catch a hang, on a machine that may be very busy.
  testTimeout: 180_000,
};
