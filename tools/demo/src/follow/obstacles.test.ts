import { expect, test } from '@jest/globals';
import type { TrainingJob } from '@muster/crd-schema';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import { obstaclesOf } from './obstacles.ts';

const JOB: TrainingJob = { kind: 'TFJob', metadata: { name: 'j', uid: 'job' }, status: {} };
const pod = (status: PodStatus): Pod => ({
  metadata: { name: 'p', uid: 'pod' },
  spec: { nodeName: 'n', containers: [] },
  status: { phase: 'Pending', ...status },
});
const waiting = (reason: string, message = '') =>
  pod({
    containerStatuses: [
      {
        name: 'c',
        image: 'x:1',
        imageID: '',
        ready: false,
        restartCount: 0,
        state: { waiting: { reason, message } },
      },
    ],
  });
const find = (pods: Pod[], warnings: Record<string, string> = {}, job = JOB) =>
  obstaclesOf({ job, pods, offline: false, warningAbout: (uid = '') => warnings[uid] });

test('a pod that is merely starting is no obstacle', () => {
  expect(find([waiting('ContainerCreating')])).toEqual([]);
});

test('a failed pull stays one obstacle while its reason alternates', () => {
  const [first, second] = find([waiting('ErrImagePull', 'denied'), waiting('ImagePullBackOff')]);
  expect(first?.message).toBe('Pod p cannot get the image x:1: denied');
  expect(second?.key).toBe(first?.key);
});

test(`an unschedulable pod is explained in the scheduler's words`, () => {
  const conditions = [{ type: 'PodScheduled', status: 'False', message: 'Insufficient nvidia.com/gpu' }];
  expect(find([pod({ conditions })])).toMatchObject([
    { message: 'Pod p cannot be scheduled: Insufficient nvidia.com/gpu' },
  ]);
});

test('a missing volume and a refused pod are explained by their events', () => {
  expect(find([waiting('ContainerCreating')], { pod: 'FailedMount: no c' })).toMatchObject([
    { message: 'Pod p cannot start: FailedMount: no c' },
  ]);
  expect(find([], { job: 'FailedCreatePod: quota' })).toMatchObject([
    { message: 'TFJob j lacks pods: FailedCreatePod: quota' },
  ]);
});

test(`a crash loop is left to the job's policy`, () => {
  expect(find([waiting('CrashLoopBackOff')])).toMatchObject([{ giveUpAfterMs: Infinity }]);
});

test('a suspended job says that it is', () => {
  expect(find([], {}, { ...JOB, spec: { runPolicy: { suspend: true } } })[0]?.message).toContain('suspend');
});
