import { relative } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/**
 * The files that use the shared node run first, so that it can stop before most other files start their own nodes.
 * The two shuffle files cannot overlap, so another file runs between them and no worker sits idle.
 */
const FIRST = [
  'shuffle/crashes.test.ts',
  'kubelet.test.ts',
  'exec.test.ts',
  'failures.test.ts',
  'in-place/restart.test.ts',
  'shuffle/removals.test.ts',
  'uniffle-images.test.ts',
  'shuffle/real.test.ts',
  'recovery.test.ts',
];

function rankOf({ path, context }) {
  const index = FIRST.indexOf(relative(context.config.rootDir, path));
  return index < 0 ? FIRST.length : index;
}

export default class SharedNodeFirst extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}
