import { beforeAll, expect, test } from '@jest/globals';
import { networkOf, serverControls } from '@muster/uniffle-stand-in';
import { describeOnNode } from '../level.ts';
import { expectNoCasualty } from './busy-server.fixture.ts';
import { startOwnOperator, survivesCrashes } from './crashes.fixture.ts';
import { HOLD_POD, installHolds } from './holds.fixture.ts';
import { serverName } from './manifests.fixture.ts';
import { REMOVALS } from './removals.fixture.ts';
import { rpcAddress, Service } from './service.fixture.ts';
import { Stage } from './stage.fixture.ts';

describeOnNode('with the operator killed in each step of a drain', () => {
  const stage = new Stage();
  beforeAll(() => installHolds(stage.node));

  for (const removal of REMOVALS) test.concurrent(removal.name, () => survivesCrashes(stage, removal));

  test.concurrent(
    'a drained server stays if an application has reached it while the operator was down',
    async () => {
      const first = await startOwnOperator(stage, 'latecomer');
      const service = await Service.start(stage, 'latecomer', { servers: 1 });
      const pod = service.server(0);
      await service.kubectl('label', 'pod', serverName(0), `${HOLD_POD}=true`);
      await service.kubectl('annotate', 'pod', serverName(0), 'muster/drain=true');
      await service.until(async () => expect(await service.recordOf(0)).toMatchObject({ step: 'Drained' }));
      await first.kill();

      // Like a client that was assigned the server before its exclusion.
      const server = serverControls(networkOf(stage.node), rpcAddress(pod));
      await server.startApplication('late');
      await service.kubectl('label', 'pod', serverName(0), `${HOLD_POD}-`);
      await startOwnOperator(stage, 'latecomer');
      await service.until(async () =>
        expect(await service.drainOf(0)).toMatchObject({ step: 'Emptying', applications: 1 }),
      );

      expect(await server.endApplication('late')).toBe(true);
      await service.settles();
      expect(service.history(0)).toHaveLength(2);
      expectNoCasualty(service);
    },
  );
});
