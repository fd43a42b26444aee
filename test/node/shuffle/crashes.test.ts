import { beforeAll, test } from '@jest/globals';
import { describeOnNode } from '../level.ts';
import { survivesCrashes } from './crashes.fixture.ts';
import { installHolds } from './holds.fixture.ts';
import { fullUpgrade } from './removals.fixture.ts';
import { Stage } from './stage.fixture.ts';

describeOnNode('with the operator killed in each step of a drain', () => {
  const stage = new Stage();
  beforeAll(() => installHolds(stage.node));

  test(fullUpgrade.name, () => survivesCrashes(stage, fullUpgrade));
});
