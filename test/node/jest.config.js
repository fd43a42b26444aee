import { availableParallelism } from 'node:os';

const cores = availableParallelism();

export default {
  clusterOwner: 'shared-node/server.ts',
  testSequencer: '<rootDir>/sequencer.js',
  // A file that runs `npm start` has a whole node of its own, so more files than cores would starve each other.
  maxWorkers: Math.max(2, cores),
  // A test that waits for pods uses little CPU time, so several run at once for each core.
  maxConcurrency: Math.max(8, 4 * cores),
  // Longer than any wait, whose own error says what it waited for. A first run also installs PyTorch.
  testTimeout: 900_000,
};
