/** A run that cannot give a figure worth having. The message says it all, so no stack is shown. */
export class BenchError extends Error {
  override readonly name = 'BenchError';
}
