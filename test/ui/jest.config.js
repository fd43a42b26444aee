export default {
  // Longer than two waits in `eventually`, so that a hang is reported by the wait, which says what it waited for.
  testTimeout: 300_000,
  verbose: true,
};
