import { beforeAll, describe, expect, test } from '@jest/globals';
import { TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { ConfigMaps, defineResource, Pods, Secrets, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { hasCorpus } from '../corpus.fixture.ts';
import { podPatch, replicatedJob, runtime } from '../crd-trainjobs.fixture.ts';
import { TrainJobEnv } from './env.fixture.ts';

const Claims = defineResource('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
const RANKS = ['node-0-0', 'node-0-1'];
const COMPLETE = { conditions: ['Complete=True AllJobsCompleted'] };

const mounting = (name, ...volumes) => ({
  containers: [
    { name, image: 'image', volumeMounts: volumes.map((each) => ({ name: each, mountPath: `/${each}` })) },
  ],
});
const claim = (name) => ({
  metadata: { name },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

/** An initializer, then a suspension with a new patch, then a whole-job restart. */
async function expectWholeRun(env) {
  const job = await env.submit('whole', {
    annotations: { 'muster/restart-scope': 'job' },
    jobSet: {
      volumeClaimPolicies: [
        { templates: [claim('initializer')] },
        { templates: [claim('kept')], retentionPolicy: { whenDeleted: 'Retain' } },
      ],
      replicatedJobs: [
        replicatedJob(
          'dataset-initializer',
          'dataset-initializer',
          mounting('dataset-initializer', 'initializer'),
        ),
        {
          ...replicatedJob('node', 'trainer', mounting('node', 'initializer', 'kept')),
          dependsOn: [{ name: 'dataset-initializer', status: 'Complete' }],
        },
      ],
    },
  });
  const [initializer] = await job.run('dataset-initializer-0-0');
  await job.kubelet.exit(initializer, 0);
  await job.run(...RANKS);
  await job.until({
    conditions: [],
    counts: { 'dataset-initializer': { succeeded: 1 }, node: { ready: 1 } },
  });

  await job.patch({ suspend: true });
  await job.until({
    conditions: ['Suspended=True Suspended'],
    counts: { node: { active: 0, suspended: 1 } },
  });
  await job.patch({ suspend: false, runtimePatches: [podPatch({ nodeSelector: { pool: 'b' } })] });
  const [first] = await job.run(...RANKS);
  expect(first.spec.nodeSelector).toEqual({ pool: 'b' });
  await job.until({ conditions: [], counts: { node: { ready: 1 } } });

  await job.kubelet.exit(first, 137);
  for (const pod of await job.run(...RANKS)) await job.kubelet.exit(pod, 0);
  await job.until({ ...COMPLETE, record: { incidents: 1, replacements: 1 } });
  expect((await env.client.get(Pods, initializer.metadata)).metadata.uid).toBe(initializer.metadata.uid);
  return job;
}

describe('on our CRDs', () => {
  const env = new TrainJobEnv('with-operators');
  beforeAll(() => env.startOperator());
  const exists = async (resource, name) =>
    !!(await env.client.get(resource, { namespace: env.namespace, name }));

  test.concurrent('a job runs to its end, and is deleted with all but its retained claim', async () => {
    const job = await expectWholeRun(env);
    const children = [
      [Pods, 'whole-node-0-0'],
      [Services, 'whole'],
      [ConfigMaps, 'whole-runtime-snapshot'],
    ];
    const found = () => Promise.all(children.map(([resource, name]) => exists(resource, name)));
    expect(await found()).toEqual([true, true, true]);
    await env.client.delete(TrainJob, job.ref);
    await eventually(async () => expect(await found()).toEqual([false, false, false]));
    // No controller here removes the finalizer that every claim gets.
    const isDeleted = async (name) =>
      !!(await env.client.get(Claims, { ...job.ref, name })).metadata.deletionTimestamp;
    await eventually(async () => expect(await isDeleted('initializer-whole')).toBe(true));
    expect(await isDeleted('kept-whole')).toBe(false);
  });

  test.concurrent('an MPI job has a key pair and a hostfile, and ends with its launcher', async () => {
    const job = await env.submit('mpi', {
      runtimeSpec: { mlPolicy: { mpi: {} } },
      jobSet: {
        successPolicy: { operator: 'All', targetReplicatedJobs: ['launcher'] },
        replicatedJobs: [
          replicatedJob('node'),
          { ...replicatedJob('launcher', 'trainer'), dependsOn: [{ name: 'node', status: 'Ready' }] },
        ],
      },
    });
    await job.run(...RANKS);
    const secret = await env.client.get(Secrets, { ...job.ref, name: 'mpi-mpi-ssh-auth' });
    expect([secret.immutable, atob(secret.data['ssh-publickey'])]).toEqual([
      true,
      expect.stringMatching(/^ecdsa-sha2/),
    ]);
    const { data } = await env.client.get(ConfigMaps, { ...job.ref, name: 'mpi-mpi-hostfile' });
    expect(data.hostfile).toBe('mpi-node-0-0.mpi slots=1\nmpi-node-0-1.mpi slots=1\n');
    const [launcher] = await job.run('launcher-0-0');
    await job.kubelet.exit(launcher, 0);
    await job.until({ ...COMPLETE, counts: { node: { active: 0, ready: 0 } } });
  });

  test.concurrent('a job names a missing runtime, and starts once that exists', async () => {
    const job = await env.submit('early', { jobSet: null });
    await job.until({ record: { waits: [expect.stringContaining('spec.runtimeRef')] } });
    await eventually(async () => expect(await job.eventReasons()).toContain('RuntimeNotFound'));
    await env.client.create(TrainingRuntime, runtime(job.ref));
    await job.newPods(...RANKS);
    expect((await job.read()).record.waits).toBeUndefined();
  });

  test.concurrent("a job whose scheduler's CRD is missing says so, and holds up no other", async () => {
    const job = await env.submit('gang', { runtimeSpec: { podGroupPolicy: { volcano: {} } } });
    await job.until({ record: { waits: [expect.stringContaining('PodGroup')] } });
    await (await env.submit('other')).newPods(...RANKS);
    expect(await exists(Pods, 'gang-node-0-0')).toBe(false);
  });
});

(hasCorpus ? describe : describe.skip)("on Trainer's CRDs", () => {
  const env = new TrainJobEnv('upstream-crds');
  beforeAll(() => env.startOperator());

  test.concurrent('a job runs to its end', async () => void (await expectWholeRun(env)));

  test.concurrent('a job that those CRDs accept, and that cannot run, fails', async () => {
    const job = await env.submit('none', { spec: { trainer: { numNodes: 0 } } });
    await job.until({ conditions: ['Failed=True FailedValidation'] });
  });
});
