import { expect, test } from '@jest/globals';
import { startSchedulerPlugins } from '@muster/local-cluster';
import { PluginPodGroups } from '../training/crds.fixture.ts';
import { describeWith, GangEnv, selectNode, URGENT } from './env.fixture.ts';
import { gang, runs, waitsFor } from './jobs.fixture.ts';
import { testPlacement, UNPLACED } from './placement.fixture.ts';

const { SCHEDULER_PLUGINS_BINARY: binary = '', SCHEDULER_PLUGINS_SOURCE: source = '' } = process.env;
const schedulerName = 'coscheduler';

describeWith(['SCHEDULER_PLUGINS_BINARY', 'SCHEDULER_PLUGINS_SOURCE'], 'under scheduler-plugins', () => {
  const env = new GangEnv(schedulerName, (cluster) =>
    startSchedulerPlugins(cluster, { binary, source, schedulerName }),
  );

  testPlacement(env, PluginPodGroups);

  test.concurrent(
    'a preempted gang restarts without using a retry, and waits until all of it fits',
    async () => {
      const annotations = { 'muster/restart-scope': 'job' };
      const s = await env.submitOnNode(gang(3, { annotations, runPolicy: { backoffLimit: 0 } }), 3);
      const first = await runs(s, 3);
      const urgent = gang(1, { name: 'other', pod: { priorityClassName: URGENT } });
      const other = await s.submitAnother(selectNode(urgent, s.namespace));
      await runs(other, 1);
      await waitsFor(s, UNPLACED);
      expect(await s.record()).toMatchObject({ history: [{ reason: 'Preempted', action: 'RestartFree' }] });

      await s.exitPod('other-worker-0', 0);
      await runs(s, 3, first);
    },
  );
});
