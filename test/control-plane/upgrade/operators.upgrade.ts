// `npm run test:upgrade`: work that one build began is carried on by the other, in both directions.
import { afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { RECORD_ANNOTATION } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { ShuffleEnv } from '../shuffle/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { releasedCheckout, SwitchableOperator } from './builds.fixture.ts';

let released;
beforeAll(async () => void (released = await releasedCheckout()), 1_800_000);
const env = new ShuffleEnv('shared');

let operator;
// Every rss-operator competes for the same Lease, so one that was left running would keep the next test's waiting.
afterEach(() => operator?.stop());

const recordOf = ({ metadata }) => JSON.parse(metadata.annotations[RECORD_ANNOTATION]);
const WORKERS = ['j-worker-0', 'j-worker-1', 'j-worker-2'];

describe.each([
  ['released', 'current'],
  ['current', 'released'],
])('from the %s build to the %s one and back', (first, second) => {
  test('a job in mid-restart restarts once, and keeps its count and its history', async () => {
    const manifest = job(
      'JAXJob',
      { Worker: { replicas: 3, restartPolicy: 'ExitCode' } },
      { runPolicy: { backoffLimit: 1 } },
    );
    manifest.metadata.annotations = { 'muster/restart-scope': 'job' };
    const scenario = new Scenario(env.cluster, env.client, await env.createNamespace(), manifest);
    operator = new SwitchableOperator(env, 'training-operator', scenario.namespace, released);
    const record = async () => recordOf(await scenario.job());
    await scenario.submit();
    await operator.switchTo(first);

    // A bound pod stays terminating until its kubelet ends it, which holds the job in the middle of its restart.
    await scenario.bindPod('j-worker-2');
    await scenario.runPods(...WORKERS);
    await scenario.reaches('Running');
    const firstAttempt = await scenario.uids(Pods);
    await scenario.exitPod('j-worker-0', 137);
    await scenario.reaches('Restarting');
    await scenario.hasExactly(Pods, ['j-worker-2']);
    const { history, nodes, notBefore, streak } = await record();
    expect(history).toMatchObject([{ scope: 'job', first: { pod: 'j-worker-0', exitCode: 137 } }]);
    // From here on, only the terminating pod keeps an operator from creating the new ones.
    await eventually('the restart delay to end', () =>
      expect(Date.now()).toBeGreaterThan(Date.parse(notBefore)),
    );

    for (const build of [second, first, second]) {
      await operator.switchTo(build);
      expect(await scenario.uids(Pods)).toEqual({ 'j-worker-2': firstAttempt['j-worker-2'] });
      const kept = await record();
      expect(kept).toMatchObject({ restarting: true, replacements: 1, incidents: 1, history, streak });
      expect(kept.nodes).toEqual(nodes);
      await scenario.reaches('Restarting');
    }

    await scenario.finishDeletion('j-worker-2');
    const secondAttempt = await scenario.hasExactly(Pods, WORKERS);
    expect(Object.values(secondAttempt)).not.toContain(firstAttempt['j-worker-2']);
    // The other build takes over while the new pods are still starting, and again once they run.
    await operator.switchTo(first);
    await scenario.runPods(...WORKERS);
    await scenario.reaches('Running');
    await operator.switchTo(second);
    expect((await scenario.list(Pods)).filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
    expect(await scenario.uids(Pods)).toEqual(secondAttempt);
    expect(await record()).toMatchObject({ replacements: 1, incidents: 1, history });

    // The one restart that backoffLimit allows has been counted, so the next failure is the last.
    await scenario.exitPod('j-worker-1', 137);
    await scenario.reaches('Failed');
    expect((await record()).history).toMatchObject([...history, { attempt: 2, action: 'Fail' }]);
  });

  test('a drain in mid-wait keeps waiting, and then replaces only its own shuffle server', async () => {
    const service = await env.prepare();
    operator = new SwitchableOperator(env, 'rss-operator', service.namespace, released);
    const podUids = async () =>
      Object.fromEntries(
        (await env.client.list(Pods, { namespace: service.namespace })).map(({ metadata }) => [
          metadata.name,
          metadata.uid,
        ]),
      );
    await service.configure();
    await service.create();
    await operator.switchTo(first);
    await service.waitUntilSettled();

    const server = service.server(0);
    const applications = ['spark-1'];
    await server.startApplication('spark-1');
    await service.annotate(0, { 'muster/drain': 'true' });
    await service.waitForReason(/1 application to finish/);
    const before = await podUids();
    // `quiet` follows the number of applications, which this test raises.
    const {
      drains: [{ quiet, ...drain }],
      synced,
    } = recordOf(await service.read());
    expect(drain).toMatchObject({ step: 'Emptying', ids: [server.id] });

    for (const build of [second, first, second]) {
      await operator.switchTo(build);
      // Only the build that now runs can report the new count, which shows that it has taken up the drain.
      applications.push(`spark-${applications.length + 1}`);
      await server.startApplication(applications.at(-1));
      await service.waitForReason(new RegExp(`${applications.length} applications to finish`));
      expect(recordOf(await service.read())).toMatchObject({ drains: [drain], synced });
      expect([await podUids(), await service.excluded(), service.deletedOrdinals]).toEqual([
        before,
        server.id,
        [],
      ]);
    }

    for (const application of applications) await server.endApplication(application);
    await service.waitUntilSettled();
    expect([service.deletedOrdinals, service.deletedWithData, await service.excluded()]).toEqual([
      [0],
      [],
      '',
    ]);
    expect(await podUids()).toEqual({ ...before, [drain.pod]: expect.not.stringMatching(drain.uid) });
  });
});
