/** Something that the user can put right. The message says what, so it needs no stack trace. */
export class SetupError extends Error {
  override readonly name = 'SetupError';
}
