/** Its message is one line that says what to do next. */
export class TakeoverError extends Error {
  override readonly name = 'TakeoverError';
  readonly reason: 'refused' | 'timedOut';

  constructor(message: string, reason: TakeoverError['reason'] = 'refused') {
    super(message);
    this.reason = reason;
  }
}
