import { describe } from '@jest/globals';

/** Like `describe`, but given a reason it skips with a notice. */
export function describeUnless(reason: string | undefined, name: string, body: () => void): void {
  if (!reason) return describe(name, body);
  process.stderr.write(`\n*** SKIPPED: the tests of ${name}\n*** ${reason}\n\n`);
  return describe.skip(name, body);
}
