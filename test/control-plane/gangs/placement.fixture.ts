import { expect, test } from '@jest/globals';
import { Pods, type Resource } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { job } from '../training/jobs.fixture.ts';
import { forceReconcile } from '../training/metrics.fixture.ts';
import type { GangEnv } from './env.fixture.ts';
import { annotate, cpus, gang, outlast, podsOf, runs, waitsFor } from './jobs.fixture.ts';

export const UNPLACED = /^The scheduler \w+ has not placed the pods of PodGroup j: .*Insufficient cpu/;

/** The tests that every gang scheduler must pass. */
export function testPlacement(env: GangEnv, PodGroups: Resource): void {
  test.concurrent('no pod is placed until all fit, and the wait is named once', async () => {
    const s = await env.submitOnNode(gang(3), 2);
    await waitsFor(s, UNPLACED);
    const { status } = await s.job();
    await outlast(5);
    await forceReconcile(env.operator, s);
    expect((await s.job()).status).toEqual(status);
    expect((await s.events()).filter(({ reason }) => reason === 'Unschedulable')).toMatchObject([
      { type: 'Warning', count: 1 },
    ]);
    expect((await podsOf(s)).map(({ spec }) => spec?.nodeName)).toEqual([undefined, undefined, undefined]);

    await env.resizeNode(s.namespace, 3);
    await runs(s, 3);
    await waitsFor(s, undefined);
  });

  test.concurrent('a replaced pod is placed on a Node that its gang fills, and the others stay', async () => {
    const s = await env.submitOnNode(gang(3), 3);
    await runs(s, 3);
    const { 'j-worker-1': lost = '', ...others } = await s.uids(Pods);
    await s.delete(Pods, 'j-worker-1');
    await runs(s, 3, [lost]);
    expect(await s.uids(Pods)).toMatchObject(others);
  });

  test.concurrent('a whole-job restart keeps the PodGroup, and places a new gang', async () => {
    const s = await env.submitOnNode(gang(3, { annotations: { 'muster/restart-scope': 'job' } }), 3);
    const first = await runs(s, 3);
    const groups = await s.uids(PodGroups);
    await s.exitPod('j-worker-2', 1);
    await runs(s, 3, first);
    expect(await s.uids(PodGroups)).toEqual(groups);
    expect(await s.record()).toMatchObject({ incidents: 1, replacements: 1 });
  });

  test.concurrent('a suspended job gives up its PodGroup, and is placed again when it resumes', async () => {
    const s = await env.submitOnNode(gang(2), 2);
    const first = await runs(s, 2);
    await s.edit({ runPolicy: { suspend: true } });
    await s.hasExactly(Pods, []);
    await s.hasExactly(PodGroups, []);
    await s.edit({ runPolicy: { suspend: false } });
    await runs(s, 2, first);
  });

  test.concurrent.each([
    ['is still there', false],
    ['has been deleted', true],
  ])('a replaced pod is placed when a pod that succeeded %s', async (_, isDeleted) => {
    const s = await env.submitOnNode(gang(3), 3);
    await runs(s, 3);
    await s.exitPod('j-worker-2', 0);
    await s.counts('Worker', { active: 2, succeeded: 1 });
    if (isDeleted) await s.delete(Pods, 'j-worker-2');
    const { 'j-worker-1': lost = '' } = await s.uids(Pods);
    await s.delete(Pods, 'j-worker-1');
    await runs(s, 2, [lost]);

    // A whole-job restart runs every replica again, so the gang is whole again.
    await annotate(s, { 'muster/restart-requested': 'once' });
    await runs(s, 3);
    expect(await s.get(PodGroups, 'j')).toMatchObject({ spec: { minMember: 3 } });
  });

  test.concurrent('a new worker is placed when a failed one is never replaced', async () => {
    const Worker = { replicas: 3, container: cpus(1) };
    const s = await env.submitOnNode(job('TFJob', { Worker }, { enableDynamicWorker: true }), 3);
    await runs(s, 3);
    await s.exitPod('j-worker-1', 1);
    await s.counts('Worker', { active: 2, failed: 1 });
    await s.scale(4);
    await runs(s, 3);
  });

  test.concurrent.each([0, 5])('two replicas are placed under minAvailable: %d', async (minAvailable) => {
    const s = await env.submitOnNode(gang(2, { runPolicy: { schedulingPolicy: { minAvailable } } }), 2);
    await runs(s, 2);
  });

  test.concurrent('a job that succeeds gives up its PodGroup', async () => {
    const s = await env.submitOnNode(gang(2), 2);
    await runs(s, 2);
    await Promise.all(['j-worker-0', 'j-worker-1'].map((name) => s.exitPod(name, 0)));
    await s.reaches('Succeeded');
    await eventually(async () => expect(await s.list(PodGroups)).toEqual([]));
  });
}
