import { beforeAll, expect, test } from '@jest/globals';
import { serverControls } from '@muster/uniffle-stand-in';
import { describeOnNode } from '../describe-on-node.ts';
import { expectNoDataLoss } from './busy-server.fixture.ts';
import { survivesCrashes } from './crashes.fixture.ts';
import { HOLD_POD, installHolds } from './holds.fixture.ts';
import { serverName } from './manifests.fixture.ts';
import { REMOVALS } from './removals.fixture.ts';
import { rpcAddress, TestService } from './service.fixture.ts';
import { ShuffleTestEnv } from './env.fixture.ts';

describeOnNode('with the operator killed in each step of a drain', () => {
  const env = new ShuffleTestEnv('crashes');
  beforeAll(() => installHolds(env.node));

  for (const removal of REMOVALS) test.concurrent(removal.name, () => survivesCrashes(env, removal));

  test.concurrent(
    'a drained server stays if an application has reached it while the operator was down',
    async () => {
      const first = await env.startOperator(env.namespaceOf('latecomer'));
      const service = await TestService.start(env, 'latecomer', { servers: 1 });
      const pod = service.server(0);
      await service.kubectl('label', 'pod', serverName(0), `${HOLD_POD}=true`);
      await service.kubectl('annotate', 'pod', serverName(0), 'muster/drain=true');
      await service.until('the server to be drained', async () =>
        expect(await service.recordOf(0)).toMatchObject({ step: 'Drained' }),
      );
      await first.kill();

      // Like a client that was assigned the server before its exclusion.
      const server = serverControls(env.network, rpcAddress(pod));
      await server.startApplication('late');
      await service.kubectl('label', 'pod', serverName(0), `${HOLD_POD}-`);
      await env.startOperator(env.namespaceOf('latecomer'));
      await service.until('the drain to wait again', async () =>
        expect(await service.drainOf(0)).toMatchObject({ step: 'Emptying', applications: 1 }),
      );

      expect(await server.endApplication('late')).toBe(true);
      await service.waitUntilSettled();
      expect(service.history(0)).toHaveLength(2);
      expectNoDataLoss(service);
    },
  );
});
