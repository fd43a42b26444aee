import { beforeAll, test } from '@jest/globals';
import { describeOnNode } from '../describe-on-node.ts';
import { survivesCrashes } from './crashes.fixture.ts';
import { installHolds } from './holds.fixture.ts';
import { fullUpgrade } from './removals.fixture.ts';
import { ShuffleTestEnv } from './env.fixture.ts';

describeOnNode('with the operator killed in each step of a drain', () => {
  const env = new ShuffleTestEnv('crash');
  beforeAll(() => installHolds(env.node));

  test(fullUpgrade.name, () => survivesCrashes(env, fullUpgrade));
});
