import { expect, test } from '@jest/globals';
import { CASES } from './cases.fixture.ts';
import { diagnoseCase } from './diagnose.fixture.ts';
import { CAUSES } from './finding.ts';
import { MPI_CASES } from './mpi/cases.fixture.ts';
import {
  condition,
  container,
  exited,
  incident,
  job,
  LONG_AGO,
  NOW,
  crashLooping,
  pod,
  RUNNING,
  secondsAgo,
  unschedulable,
  waiting,
  withWorker,
} from './objects.fixture.ts';

test.each(CASES)('finds $cause when $when', ({ cause, says, ...situation }) => {
  const { summary, evidence, next, ...found } = diagnoseCase(situation);
  expect(found.cause).toBe(cause);
  expect([summary, ...evidence, ...next].join('\n')).toContain(says);
});

test('every cause has a case', () => {
  const inTrainJobTests = ['MissingRuntime', 'WaitingForStep'];
  expect(
    new Set([...[...CASES, ...MPI_CASES].map(({ cause }) => cause), 'Unknown', ...inTrainJobTests]),
  ).toEqual(new Set(Object.keys(CAUSES)));
});

test.each([
  ['Restart', 3, true],
  ['Restart', undefined, false],
  ['RestartFree', 3, false],
])(
  'after a deletion with the action %s and backoffLimit %s, suggesting failure rules is %s',
  (action, backoffLimit, isSuggested) => {
    const { next } = diagnoseCase({
      object: job({ runPolicy: { backoffLimit } }),
      record: { restarting: true, history: [incident('Deleted', action)] },
      pods: [],
    });
    expect(next.join().includes('muster/failure-rules')).toBe(isSuggested);
  },
);

test('does not guess when the pods cannot be read', () => {
  expect(diagnoseCase({ pods: undefined }).cause).toBe('Unknown');
});

test('a job that has long had no status has no operator', () => {
  expect(diagnoseCase({ object: job({ conditions: [] }), pods: [] }).cause).toBe('NoOperator');
});

test('a thousand pods with the same problem are one line', () => {
  const workers = Array.from({ length: 998 }, (_, n) =>
    unschedulable(`worker-${n}`, `0/${n} nodes are available: ${n} Insufficient nvidia.com/gpu.`),
  );
  const { summary, evidence } = diagnoseCase({
    object: job({ workers: 998 }),
    pods: [pod('master-0', RUNNING), ...workers],
  });
  expect([summary, evidence.length]).toEqual(['998 workers: insufficient nvidia.com/gpu.', 1]);
});

test('blames the rank that ran out of memory, not those that failed because of it', () => {
  const pods = [
    pod('master-0', crashLooping({ exitCode: 1 })),
    pod('worker-0', crashLooping({ exitCode: 137, reason: 'OOMKilled' })),
  ];
  expect(diagnoseCase({ pods })).toMatchObject({
    cause: 'OutOfMemory',
    summary: expect.stringMatching(/^j-worker-0/),
  });
});

test('an incident from which a job recovered is not why it failed', () => {
  const object = job({ conditions: [condition('Failed', 'It went wrong.')] });
  const record = { history: [incident('OOMKilled', 'Restart', { recoveredAt: LONG_AGO })] };
  expect(diagnoseCase({ object, pods: [], record })).toMatchObject({
    cause: 'Failed',
    outlook: 'failed',
    lastIncident: { reason: 'OOMKilled' },
  });
});

test('a TFJob with dynamic workers is healthy without one of them, and stuck without all', () => {
  const { Worker } = job().spec.pytorchReplicaSpecs;
  const object = { ...job(), kind: 'TFJob', spec: { enableDynamicWorker: true, tfReplicaSpecs: { Worker } } };
  const beside = (status) =>
    diagnoseCase({ object, pods: [pod('worker-0', status), pod('worker-1', exited(1))] });
  expect(beside(RUNNING)).toMatchObject({
    cause: 'Healthy',
    evidence: [expect.stringContaining('goes on without j-worker-1')],
  });
  expect(beside(exited(1)).cause).toBe('ReplicaFailed');
});

test.each([
  ['for its sidecars', { succeeded: { Worker: '1' } }, undefined],
  ['by scaling down', { removing: { Worker: '1' } }, NOW],
])('a pod that the operator stopped %s has not failed', (_, record, deletionTimestamp) => {
  const stopped = pod('worker-1', exited(143));
  stopped.metadata.labels['training.kubeflow.org/replica-index'] = '1';
  stopped.metadata.deletionTimestamp = deletionTimestamp;
  const pods = [pod('master-0', RUNNING), pod('worker-0', RUNNING), stopped];
  expect([diagnoseCase({ pods, record }).cause, diagnoseCase({ pods }).cause]).toEqual([
    'Healthy',
    'ReplicaFailed',
  ]);
});

test.each([
  ['2029-12-31T23:59:50Z', 'CrashLoop'],
  ['2030-01-01T00:50:00Z', 'Healthy'],
])('a container that has restarted often, and by its node last did so at %s, is %s', (startedAt, cause) => {
  const containerStatuses = [container({ running: { startedAt } }, { restartCount: 5 })];
  expect(diagnoseCase({ pods: withWorker({ phase: 'Running', containerStatuses }) }).cause).toBe(cause);
});

test.each([
  ['FailedMount', 'failed for volume "kube-api-access-x" : failed to sync configmap cache', 'MissingVolume'],
  ['FailedMount', 'failed for volume "pvc-1" : driver name ebs not found', 'MissingVolume'],
  ['FailedCreatePodSandBox', 'failed to set up the network', 'CannotStart'],
])('%s (%s) is %s only while it keeps returning', (reason, message, cause) => {
  const between = (first, last) => {
    const times = { firstTimestamp: secondsAgo(first), lastTimestamp: secondsAgo(last) };
    const events = [[reason, message, 'j-worker-1', times]];
    return diagnoseCase({ pods: withWorker(waiting('ContainerCreating')), events }).cause;
  };
  expect([between(3, 1), between(300, 300), between(3000, 2000), between(90, 5)]).toEqual([
    'Starting',
    'Starting',
    'Starting',
    cause,
  ]);
});

test("a lapsed Lease that may be another installation's does not hide the true cause", () => {
  const lease = { holderIdentity: 'a', leaseDurationSeconds: 15, renewTime: secondsAgo(3600) };
  const causeOf = (more) => diagnoseCase({ pods: [], lease, ...more }).cause;
  const writtenAt = (seconds) =>
    job({ conditions: [{ ...condition('Created'), lastUpdateTime: secondsAgo(seconds) }] });
  expect(causeOf({ object: writtenAt(4000) })).toBe('NoOperator');
  expect(causeOf({ object: writtenAt(60) })).toBe('Starting');
  expect(causeOf({ object: writtenAt(4000), events: [['FailedCreatePod', 'exceeded quota: q']] })).toBe(
    'QuotaExceeded',
  );
  expect(causeOf({ object: job({ conditions: [], metadata: { creationTimestamp: secondsAgo(1) } }) })).toBe(
    'Starting',
  );
});

test('that a queued job has no ready pods is no reason for its wait', () => {
  const conditions = [{ type: 'PodsReady', status: 'False', message: 'Not all pods are ready or succeeded' }];
  const workload = { metadata: { name: 'w' }, spec: { queueName: 'q' }, status: { conditions } };
  const { summary } = diagnoseCase({ object: job({ runPolicy: { suspend: true } }), pods: [], workload });
  expect(summary).toBe("It waits in Kueue's queue q.");
});
