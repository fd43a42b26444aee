import Sequencer from '@jest/test-sequencer';

/**
 * The longest files start first, so that none of them is left to run alone at the end. Those marked `exclusive` take
 * turns on one control plane, and are spread out so that a worker seldom waits for its turn. jest's own order uses the
 * times of the last run, which a fresh clone does not have.
 */
const FIRST = [
  'takeover/takeover.test.ts',
  'shuffle/objects.test.ts', // exclusive
  'crd-upgrade.test.ts',
  'shuffle/drains.test.ts',
  'webhook/certificates.test.ts', // exclusive
  'shuffle/upgrades.test.ts',
  'shuffle/phases.test.ts',
  'deno/apps.test.ts', // exclusive
  'training/restarts.test.ts',
  'training/upstream-crds.test.ts',
  'training/process.test.ts', // exclusive
  'training/faulty-network.test.ts',
  'training/recovery.test.ts',
  'webhook/pods.test.ts', // exclusive
  'training/kinds.test.ts',
  'training/lifecycle.test.ts',
  'command-line/commands.test.ts', // exclusive
  'crd-validation.test.ts',
  'crd-shuffle.test.ts',
  'election.test.ts', // exclusive
  'webhook/resources.test.ts',
  'training/start-up.test.ts',
  'command-line/nodes.test.ts',
  'informer.test.ts', // exclusive
  'training/gang.test.ts',
  'training/children.test.ts',
  'command-line/fleet.test.ts',
  'command-line/why.test.ts', // exclusive
];

function positionOf({ path }) {
  const position = FIRST.findIndex((file) => path.endsWith(`/control-plane/${file}`));
  return position === -1 ? FIRST.length : position;
}

export default class LongestFirst extends Sequencer {
  sort(tests) {
    return tests.toSorted((a, b) => positionOf(a) - positionOf(b));
  }
}
