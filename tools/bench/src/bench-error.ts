/** A run whose figures would not be valid. The message explains why, so no stack is shown. */
export class BenchError extends Error {
  override readonly name = 'BenchError';
}
