import { describe, test } from '@jest/globals';
import { nodeSupport } from '@muster/local-cluster';

/** Like `describe`, but where the full node cannot run it skips with a notice, and in CI it fails. */
export function describeOnNode(name: string, body: () => void): void {
  const support = nodeSupport();
  if (support.supported) return describe(name, body);
  const why = `${support.reason}. To run them, ${support.remedy}.`;
  if (process.env.CI) {
    return test(`${name} runs in CI`, () => {
      throw new Error(`The node-level tests may not be skipped in CI: ${why}`);
    });
  }
  process.stderr.write(`\n*** SKIPPED, NO CONTAINER WAS RUN: the tests of ${name}\n*** ${why}\n\n`);
  return describe.skip(name, body);
}
