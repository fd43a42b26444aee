// The status, the record and the pods are those that the real controller writes in a sandbox.

import { describe, expect, test } from '@jest/globals';
import { timestamp } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { ClusterTrainingRuntime, snapshotName, STEP_LABEL, TrainJob } from '@muster/crd-schema';
import { ConfigMaps, Pods } from '@muster/kube-client';
import { asTrainingJob, trainJobController, trainJobKind } from '@muster/trainjob-controller';
import { textOf } from '../diagnose.fixture.ts';
import { diagnose } from '../diagnose.ts';
import { gatherFromLists } from '../fleet/gather.ts';
import { findRuntime } from './runtime.ts';

function step(name, label, { container = name, job = {}, ...rest } = {}) {
  const containers = [
    { name: container, image: `${name}:1`, volumeMounts: [{ name: 'initializer', mountPath: '/data' }] },
  ];
  const metadata = { labels: label ? { [STEP_LABEL]: label } : {} };
  return {
    name,
    ...rest,
    template: { metadata, spec: { ...job, template: { spec: { restartPolicy: 'Never', containers } } } },
  };
}

const claim = {
  metadata: { name: 'initializer' },
  spec: { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } },
};

function runtime({ annotations, job = { backoffLimit: 0 } } = {}) {
  const dependsOn = [{ name: 'dataset-initializer', status: 'Complete' }];
  const replicatedJobs = [
    step('dataset-initializer', 'dataset-initializer', { job }),
    step('node', 'trainer', { dependsOn, job }),
  ];
  const { apiVersion, kind } = ClusterTrainingRuntime;
  return {
    apiVersion,
    kind,
    metadata: { name: 'tune', annotations },
    spec: {
      mlPolicy: { torch: {} },
      template: { spec: { replicatedJobs, volumeClaimPolicies: [{ templates: [claim] }] } },
    },
  };
}

const INITIALIZER = 'j-dataset-initializer-0-0';
const NODES = ['j-node-0-0', 'j-node-0-1'];

function submit({ spec = {}, metadata = {}, on = runtime(), isReconciled = true } = {}) {
  const sandbox = new Sandbox(trainJobController({ keepsFailureLogs: false }));
  if (on) sandbox.put(ClusterTrainingRuntime, on);
  sandbox.put(TrainJob, {
    metadata: { name: 'j', ...metadata },
    spec: { runtimeRef: { name: 'tune' }, trainer: { numNodes: 2 }, ...spec },
  });
  if (isReconciled) sandbox.settle();

  const setStatus = (name, status) => {
    sandbox.edit(Pods, name, { spec: { nodeName: status.phase === 'Pending' ? null : 'gpu-1' }, status });
    sandbox.settle();
    sandbox.advance(3000);
  };
  const setState = (name, phase, state) => {
    const [{ name: container, image }] = sandbox.get(Pods, name).spec.containers;
    const conditions = [{ type: 'Ready', status: state.running ? 'True' : 'False' }];
    setStatus(name, {
      phase,
      conditions,
      containerStatuses: [{ name: container, image, restartCount: 0, state }],
    });
  };
  const exit = (name, exitCode, more = {}) =>
    setState(name, exitCode ? 'Failed' : 'Succeeded', {
      terminated: { exitCode, reason: 'Error', finishedAt: timestamp(sandbox.now), ...more },
    });
  const run = (...names) =>
    names.forEach((name) => setState(name, 'Running', { running: { startedAt: timestamp(sandbox.now) } }));

  /** `forbidden` has the plurals that may not be listed. */
  async function why({ forbidden = [], ...more } = {}) {
    const asked = [];
    const lists = {
      async find(source, key) {
        asked.push(source);
        if (forbidden.includes(source.resource.plural)) return { what: source.what, why: 'forbidden' };
        return sandbox
          .list(source.resource)
          .map(source.trim)
          .filter((each) => source.keyOf(each) === key);
      },
    };
    const trainJob = await findRuntime(lists, sandbox.get(TrainJob, 'j'));
    const workload = { kind: trainJobKind, job: asTrainingJob(trainJob.object, trainJob.runtime), trainJob };
    const { evidence } = await gatherFromLists(lists, workload, sandbox.now);
    const diagnosis = diagnose({ ...evidence, pods: sandbox.list(Pods), ...more }, sandbox.now);
    const text = textOf(diagnosis);
    expect(text).not.toMatch(/runPolicy|replicaSpecs|kubectl edit|training operator|undefined/i);
    return { ...diagnosis, text, asked, runtime: trainJob.runtime };
  }

  return {
    sandbox,
    why,
    run,
    exit,
    setStatus,
    setState,
    train: () => (exit(INITIALIZER, 0), run(...NODES)),
  };
}

const unschedulable = (message) => ({
  phase: 'Pending',
  conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
});

test("only a bad annotation is said to be ignored, and not one that stands for a runPolicy's field", async () => {
  const { sandbox, why, train } = submit({ metadata: { annotations: { 'muster/backoff-limit': '3' } } });
  train();
  expect((await why()).text).not.toContain('ignored');
  sandbox.edit(TrainJob, 'j', { metadata: { annotations: { 'muster/backoff-limit': 'many' } } });
  expect((await why()).text).toMatch(/is ignored.*muster\/backoff-limit.*whole number/);
});

test.each([
  ['pod', true],
  ['job', false],
])(
  'after a failure under restart-scope %s, it warns of a rank that restarted alone: %s',
  async (scope, warns) => {
    const on = runtime({ job: { backoffLimit: 3 }, annotations: { 'muster/restart-scope': scope } });
    const { sandbox, why, train, exit, run } = submit({ on });
    train();
    exit(NODES[1], 137);
    for (const { metadata } of sandbox.list(Pods))
      if (metadata.deletionTimestamp) sandbox.remove(Pods, metadata.name);
    sandbox.settle();
    sandbox.advance(5000);
    run(...NODES);
    const { cause, text } = await why();
    expect([cause, text.includes('j-node-0-1 was restarted alone')]).toEqual(['Healthy', warns]);
  },
);

test("a failed initializer's advice does not offer flags that change only the trainer", async () => {
  const { why, exit } = submit();
  exit(INITIALIZER, 1);
  const { text } = await why();
  expect(text).toContain('spec.initializer.dataset cannot be edited');
  expect(text).not.toContain('--image');
});

describe('the runtime', () => {
  test("is the job's snapshot, whatever has become of the live one", async () => {
    const { sandbox, why } = submit();
    sandbox.remove(ClusterTrainingRuntime, 'tune');
    const found = await why();
    expect(found.runtime.metadata.name).toBe('tune');
    expect(found.asked.map(({ resource }) => resource.kind)).not.toContain('ClusterTrainingRuntime');
  });

  test("is the live one if the snapshot is another job's", async () => {
    const { sandbox, why } = submit();
    sandbox.edit(ClusterTrainingRuntime, 'tune', { metadata: { labels: { edited: 'yes' } } });
    sandbox.edit(ConfigMaps, snapshotName('j'), { metadata: { ownerReferences: [] } });
    expect((await why()).runtime.metadata.labels).toEqual({ edited: 'yes' });
  });

  test('is named if it does not exist, also to a user who may not look for it', async () => {
    const { sandbox, why } = submit({ on: null });
    const forbidden = ['configmaps', 'clustertrainingruntimes'];
    // The operator gives a runtime that is applied together with the job a moment to arrive.
    expect((await why({ forbidden })).cause).toBe('Starting');
    sandbox.advance(3000);
    for (const user of [{}, { forbidden }])
      expect(await why(user)).toMatchObject({
        cause: 'MissingRuntime',
        summary: 'Its runtime, ClusterTrainingRuntime tune, does not exist.',
      });
  });

  test('is not called missing because it cannot be read', async () => {
    const { why, train } = submit();
    train();
    const { cause, summary, unseen } = await why({ forbidden: ['configmaps', 'clustertrainingruntimes'] });
    expect([cause, summary]).toEqual(['Healthy', 'It is healthy, with 2 of 2 replicas running.']);
    expect(unseen.map(({ what }) => what)).toEqual([
      "the TrainJobs' snapshots of their runtimes",
      'ClusterTrainingRuntimes',
    ]);
  });

  test('is to be copied again if its snapshot is damaged', async () => {
    const { sandbox, why } = submit();
    sandbox.edit(ConfigMaps, snapshotName('j'), { data: { runtime: '[' } });
    sandbox.settle();
    sandbox.advance(3000);
    expect(await why()).toMatchObject({
      cause: 'MissingRuntime',
      next: ['Delete the snapshot: kubectl delete configmap -n default j-runtime-snapshot'],
    });
  });

  test('is what is to be corrected if it asks for a refused feature', async () => {
    const { why } = submit({ on: runtime({ job: { completionMode: 'NonIndexed' } }) });
    const { cause, outlook, text } = await why();
    expect([cause, outlook]).toEqual(['InvalidSpec', 'failed']);
    expect(text).toMatch(/completionMode[^]*Correct the runtime/);
  });
});

describe('steps', () => {
  test('one that waits for another lacks no pods', async () => {
    const { why, run } = submit();
    run(INITIALIZER);
    const { cause, summary, text, asked } = await why();
    expect([cause, summary]).toEqual([
      'WaitingForStep',
      'The step node gets its pods once dataset-initializer is complete.',
    ]);
    expect(text).toContain('kubectl muster logs -n default trainjob/j --type dataset-initializer -f');
    expect(text).not.toContain('Not created');
    expect(asked.map(({ resource }) => resource.kind)).not.toContain('Lease');
  });

  test('one that has finished is not counted', async () => {
    const { why, train } = submit();
    train();
    expect(await why()).toMatchObject({
      cause: 'Healthy',
      summary: 'It is healthy, with 2 of 2 replicas running.',
    });
  });

  test("an initializer's unbound claim is the cause, and is named", async () => {
    const { why, setStatus } = submit();
    setStatus(
      INITIALIZER,
      unschedulable('0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.'),
    );
    const { cause, text } = await why();
    expect(cause).toBe('MissingVolume');
    expect(text).toContain('kubectl describe pvc -n default initializer-j');
    expect(text).toContain('The step node gets its pods once');
  });

  test("a failed initializer's error leads to its fields", async () => {
    const { why, exit } = submit();
    exit(INITIALIZER, 1, { message: 'ValueError: no dataset at hf://nobody/nothing' });
    const { outlook, text } = await why();
    expect(outlook).toBe('failed');
    expect(text).toMatch(/no dataset at hf:\/\/nobody\/nothing[^]*spec\.initializer\.dataset/);
  });
});

describe("advice names a TrainJob's own fields", () => {
  test('for a rank that used up its retries', async () => {
    const { why, train, exit } = submit();
    train();
    exit(NODES[1], 1, { message: "KeyError: 'labels'" });
    const { cause, error, text } = await why();
    expect([cause, error.pod, error.text]).toEqual(['BackoffLimitExceeded', NODES[1], "KeyError: 'labels'"]);
    expect(text).toMatch(
      /raise backoffLimit in the Job template of ClusterTrainingRuntime tune.*muster\/restart-scope: job/,
    );
  });

  test('for one that used up the restarts of the whole job', async () => {
    const annotations = { 'muster/restart-scope': 'job', 'muster/backoff-limit': '0' };
    const { why, train, exit } = submit({ metadata: { annotations } });
    train();
    exit(NODES[1], 1);
    expect(await why()).toMatchObject({
      cause: 'BackoffLimitExceeded',
      text: expect.stringContaining('a higher muster/backoff-limit'),
    });
  });

  test("for one that used up its runtime's maxRestarts", async () => {
    const on = runtime();
    on.spec.template.spec.failurePolicy = { maxRestarts: 0 };
    const { why, train, exit } = submit({ on });
    train();
    exit(NODES[1], 1);
    expect(await why()).toMatchObject({
      cause: 'BackoffLimitExceeded',
      text: expect.stringContaining('failurePolicy.maxRestarts'),
    });
  });

  test('for a step that passed its own deadline', async () => {
    const { sandbox, why, run } = submit({ on: runtime({ job: { activeDeadlineSeconds: 60 } }) });
    run(INITIALIZER);
    sandbox.advance(61_000);
    expect(await why()).toMatchObject({
      cause: 'DeadlineExceeded',
      text: expect.stringContaining('activeDeadlineSeconds in the Job template'),
    });
  });

  test('for one that ran out of memory', async () => {
    const { why, train, exit } = submit({
      spec: { trainer: { numNodes: 2, resourcesPerNode: { limits: { memory: '1Gi' } } } },
    });
    train();
    exit(NODES[0], 137, { reason: 'OOMKilled' });
    expect((await why()).text).toMatch(/from 1Gi[^]*spec\.trainer\.resourcesPerNode/);
  });

  test('for pods that do not fit', async () => {
    const { why, exit, setStatus } = submit();
    exit(INITIALIZER, 0);
    for (const name of NODES) setStatus(name, unschedulable('0/3 nodes are available: 3 Insufficient cpu.'));
    const { summary, text } = await why();
    expect(summary).toBe('2 node pods: insufficient cpu.');
    expect(text).toContain('spec.trainer.resourcesPerNode');
  });

  test('for an image that cannot be pulled, which no restart would change', async () => {
    const { why, exit, setState } = submit();
    exit(INITIALIZER, 0);
    setState(NODES[0], 'Pending', { waiting: { reason: 'ErrImagePull', message: 'not found' } });
    const { cause, text } = await why();
    expect(cause).toBe('ImagePull');
    expect(text).toContain('kubectl muster rerun -n default trainjob/j');
    expect(text).not.toContain('muster restart');
  });

  test('for an MPI launcher that cannot log in to its nodes', async () => {
    const on = runtime();
    on.spec.mlPolicy = { mpi: {} };
    on.spec.template.spec.replicatedJobs = [
      step('node'),
      step('launcher', 'trainer', { container: 'node', job: { backoffLimit: 0 } }),
    ];
    const { why, run, exit } = submit({ on });
    run(...NODES);
    exit('j-launcher-0-0', 255, { message: 'root@j-node-0-0.j: Permission denied (publickey).\r\n' });
    expect((await why()).text).toContain("the runtime's spec.mlPolicy.mpi.sshAuthMountPath");
  });

  test('for a deadline', async () => {
    const { sandbox, why, train } = submit({ spec: { activeDeadlineSeconds: 60 } });
    train();
    sandbox.advance(60_000);
    expect(await why()).toMatchObject({
      cause: 'DeadlineExceeded',
      text: expect.stringContaining('spec.activeDeadlineSeconds'),
    });
  });

  test("for a deadline that is the runtime's default", async () => {
    const { sandbox, why, train } = submit({
      on: runtime({ annotations: { 'muster/active-deadline': '1m' } }),
    });
    train();
    sandbox.advance(60_000);
    expect((await why()).text).toMatch(
      /from an annotation on ClusterTrainingRuntime tune[^]*its own muster\/active-deadline/,
    );
  });

  test('for a suspended job, unless it is in a queue', async () => {
    expect((await submit({ spec: { suspend: true } }).why()).evidence).toEqual(['spec.suspend is true.']);
    const metadata = { labels: { 'kueue.x-k8s.io/queue-name': 'team' } };
    expect((await submit({ spec: { suspend: true }, metadata }).why()).summary).toBe(
      "It waits in Kueue's queue team.",
    );
  });
});

describe('a job that the operator has not touched', () => {
  test("has no operator, and that operator's Lease is asked for", async () => {
    const { sandbox, why } = submit({ isReconciled: false });
    expect((await why()).outlook).toBe('waiting');
    sandbox.now += 60_000;
    const { summary, asked } = await why();
    expect(summary).toBe('No TrainJob operator seems to be running.');
    expect(asked.map(({ selection }) => selection.fieldSelector)).toContain(
      'metadata.name=trainjob-operator.muster',
    );
  });

  test("is Trainer's if it is active, and JobSets cannot be read", async () => {
    const { sandbox, why } = submit({ isReconciled: false });
    expect((await why({ forbidden: ['jobsets'] })).cause).not.toBe('ManagedElsewhere');
    const jobsStatus = [
      { name: 'dataset-initializer', ready: 1, succeeded: 0, failed: 0, active: 1, suspended: 0 },
    ];
    sandbox.edit(TrainJob, 'j', { status: { jobsStatus } });
    expect((await why({ forbidden: ['jobsets'] })).cause).toBe('ManagedElsewhere');
  });

  test("is Trainer's if it owns a JobSet", async () => {
    const { sandbox, why } = submit({ isReconciled: false });
    sandbox.now += 60_000;
    const ownedBy = (uid) => ({ metadata: { name: 'j', ownerReferences: [{ uid, controller: true }] } });
    const { uid } = sandbox.get(TrainJob, 'j').metadata;
    expect(await why({ jobSet: ownedBy(uid) })).toMatchObject({
      cause: 'ManagedElsewhere',
      summary: expect.stringContaining('JobSet j'),
    });
    expect((await why({ jobSet: ownedBy('another') })).cause).toBe('NoOperator');
  });
});
