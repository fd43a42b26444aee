// `npm run test:upgrade`: the two builds write different scripts for an MPIJob v1, and its pods must outlive the change.
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import { ConfigMaps, Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { ShuffleEnv } from '../shuffle/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { releasedCheckout, SwitchableOperator } from './builds.fixture.ts';

let released;
beforeAll(async () => void (released = await releasedCheckout()), 1_800_000);
const env = new ShuffleEnv('shared');

let operator;
afterEach(() => operator?.stop());

test.each([
  ['released', 'current'],
  ['current', 'released'],
])(
  'a running MPIJob keeps its pods and the files that they mount, from the %s build to the %s one',
  async (first, second) => {
    const manifest = job('MPIJob', { Launcher: 1, Worker: 2 });
    const scenario = new Scenario(env.cluster, env.client, await env.createNamespace(), manifest);
    operator = new SwitchableOperator(env, 'training-operator', scenario.namespace, released);
    const files = async () => (await scenario.find(ConfigMaps, 'j-config')).data;
    await scenario.submit();
    await operator.switchTo(first);
    await scenario.runPods('j-worker-0', 'j-worker-1', 'j-launcher');
    await scenario.reaches('Running');
    await eventually(async () =>
      expect((await files())['discover_hosts.sh']).toMatch(/j-worker-0[^]*j-worker-1/),
    );
    const [uids, before] = [await scenario.uids(Pods), await files()];

    await operator.switchTo(second);
    await eventually(async () => expect((await files())['kubexec.sh']).not.toBe(before['kubexec.sh']));

    expect(await files()).toEqual({ ...before, 'kubexec.sh': expect.any(String) });
    await scenario.exitPod('j-launcher', 0);
    await scenario.reaches('Succeeded');
    expect(await scenario.uids(Pods)).toEqual(uids);
  },
);
