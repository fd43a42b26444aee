import { availableParallelism } from 'node:os';

export default {
  globalSetup: '<rootDir>/setup.js',
  // In `npm test` the two cluster levels run at the same time, and need the other cores.
  maxWorkers: Math.ceil(availableParallelism() / 2),
  testTimeout: 600_000,
};
