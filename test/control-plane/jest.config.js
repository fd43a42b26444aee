import { availableParallelism } from 'node:os';

export default {
  clusterOwner: 'clusters/server.fixture.ts',
  testSequencer: '<rootDir>/clusters/sequencer.js',
  // A file spends about half of its time waiting, so there are more workers than cores.
  maxWorkers: Math.min(availableParallelism() + 1, 8),
  // Concurrent tests mostly wait too: for an operator's timers, or for a drain's quiet period.
  maxConcurrency: 10,
  // Longer than two waits in `eventually`, so that a hang is reported by the wait, which says what it waited for.
  testTimeout: 300_000,
};
