import { expect, test } from '@jest/globals';
import { memoryClient, Sandbox } from '@muster/controller-runtime/sandbox';
import { JAXJob } from '@muster/crd-schema';
import { Pods, Services } from '@muster/kube-client';
import { frameworks, trainingJobControllers } from '@muster/training-job-controller';
import { listWorkloads } from '../workloads.ts';
import { dryRunOperator } from './operator.ts';

const [controller] = trainingJobControllers(frameworks.filter(({ kind }) => kind.kind === JAXJob.kind));
const Jobs = controller.owners.resource;
const record = (fields) => ({
  metadata: {
    annotations: { 'muster/record': JSON.stringify({ version: 1, uid: 'u', revision: 1, ...fields }) },
  },
});

/** A job with one running pod, which needs no write. */
function runningJob() {
  const sandbox = new Sandbox(controller, { now: Date.now() });
  const template = { spec: { nodeName: 'n', containers: [{ name: 'jax', image: 'train' }] } };
  sandbox.put(Jobs, {
    metadata: { name: 'j', uid: 'u' },
    spec: { jaxReplicaSpecs: { Worker: { template } } },
  });
  sandbox.settle();
  sandbox.edit(Pods, 'j-worker-0', { status: { phase: 'Running' } });
  sandbox.settle();
  return sandbox;
}

async function dryRun({ cluster }: Sandbox, recordsAreStale = false) {
  const { revision } = cluster;
  const client = memoryClient(cluster);
  const workloads = await listWorkloads(client, ['training']);
  const result = await dryRunOperator(
    client,
    { setup: { controllers: [controller] } },
    workloads,
    recordsAreStale,
  );
  expect(cluster.revision).toBe(revision);
  return {
    writes: result.workloads[0].writes.map(({ verb, kind, fields }) => [verb, kind, ...fields].join(' ')),
    findings: result.findings.map(({ severity, message }) => `${severity}: ${message}`),
  };
}

test('a job that is as it should be gets no write', async () => {
  expect(await dryRun(runningJob())).toEqual({ writes: [], findings: [] });
});

test('a pod that would be stopped is a risk, and the steps after its deletion are listed too', async () => {
  const sandbox = runningJob();
  sandbox.edit(Jobs, 'j', { metadata: { annotations: { 'muster/restart-requested': '1' } } });
  expect(await dryRun(sandbox)).toEqual({
    writes: expect.arrayContaining(['delete Pod', 'create Pod']),
    findings: ['risk: Muster would restart or stop j-worker-0'],
  });
});

test('a name that is held by an object which no watch shows is reported, and is not listed as a write', async () => {
  const sandbox = runningJob();
  sandbox.put(Services, { metadata: { name: 'j-worker-0', uid: 'other' } });
  const { writes, findings } = await dryRun(sandbox);
  expect(writes).not.toContain('create Service');
  expect(findings).toEqual([expect.stringContaining('warning: Muster would report ErrResourceExists')]);
});

test('a stale record is refreshed before the planner sees it', async () => {
  const sandbox = runningJob();
  sandbox.edit(Jobs, 'j', record({ restarting: true }));
  // The takeover makes the first patch. The operator makes the second, to begin the account of the job's time.
  expect(await dryRun(sandbox, true)).toEqual({
    writes: Array(2).fill('patch JAXJob metadata.annotations.muster/record'),
    findings: [],
  });
  expect((await dryRun(sandbox, false)).writes).toContain('delete Pod');
});

test('a job that would be deleted is a risk', async () => {
  const sandbox = runningJob();
  sandbox.edit(Pods, 'j-worker-0', { status: { phase: 'Succeeded' } });
  sandbox.edit(Jobs, 'j', { spec: { runPolicy: { ttlSecondsAfterFinished: 30 } } });
  expect((await dryRun(sandbox)).findings).toEqual([expect.stringContaining('risk: Muster would delete it')]);
});
