import { availableParallelism } from 'node:os';

export default {
  clusterOwner: 'clusters/server.fixture.ts',
  testSequencer: '<rootDir>/clusters/sequencer.js',
  // A file waits for part of its time, but its operators and API server are busy meanwhile, so one fills a core.
  maxWorkers: Math.min(Math.max(2, availableParallelism()), 8),
  // Concurrent tests mostly wait too: for an operator's timers, or for a drain's quiet period.
  maxConcurrency: 10,
  // Longer than two waits in `eventually`, so that a hang is reported by the wait, which says what it waited for.
  testTimeout: 300_000,
};
