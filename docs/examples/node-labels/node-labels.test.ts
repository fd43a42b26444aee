import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import {
  type Incident,
  PyTorchJob,
  RECORD_ANNOTATION,
  TFJob,
  type TrainingKind,
  type TrainingRecord,
  trainingRecord,
} from '@muster/crd-schema';
import { Nodes } from '@muster/kube-client';
import { FAILED_JOBS, nodeLabels } from './node-labels.ts';

const incidentOn = (node: string): Incident => ({
  attempt: 1,
  at: '2026-03-01T10:00:00Z',
  action: 'Restart',
  scope: 'pod',
  reason: 'Error',
  summary: 'Worker 0 exited with code 1',
  first: { pod: 'train-worker-0', type: 'Worker', index: 0, node },
});

/** A cluster with the Nodes `a` and `b`. */
function setUp() {
  const sandbox = new Sandbox(nodeLabels);
  for (const name of ['a', 'b']) sandbox.put(Nodes, { metadata: { name, labels: { zone: 'east' } } });
  return {
    sandbox,
    putJob(kind: TrainingKind, name: string, fields: Partial<TrainingRecord>) {
      // A record counts only if it has its job's uid, so the job is stored first.
      const { uid } = sandbox.put(kind, { metadata: { name } }).metadata;
      const record = trainingRecord.format({ ...trainingRecord.empty(uid), ...fields });
      sandbox.edit(kind, name, { metadata: { annotations: { [RECORD_ANNOTATION]: record } } });
    },
    counts() {
      sandbox.settle();
      return ['a', 'b'].map((name) => sandbox.get(Nodes, name)?.metadata.labels?.[FAILED_JOBS]);
    },
  };
}

test('counts a job once on each node where it failed first, until the job is deleted', () => {
  const cluster = setUp();
  cluster.putJob(PyTorchJob, 'train', { history: ['a', 'a', 'b'].map(incidentOn) });
  cluster.putJob(TFJob, 'train', { history: [incidentOn('a')] });
  assert.deepEqual(cluster.counts(), ['2', '1']);

  cluster.sandbox.delete(PyTorchJob, 'train');
  assert.deepEqual(cluster.counts(), ['1', undefined]);
  assert.deepEqual(cluster.sandbox.get(Nodes, 'b')?.metadata.labels, { zone: 'east' });
});

test('counts a node whose incident is no longer in the history', () => {
  const cluster = setUp();
  cluster.putJob(PyTorchJob, 'train', { history: [incidentOn('a')], nodes: [{ name: 'b', failures: 1 }] });
  assert.deepEqual(cluster.counts(), ['1', '1']);
});

test('ignores a record that was copied from another job', () => {
  const cluster = setUp();
  cluster.putJob(PyTorchJob, 'copy', { uid: 'another', history: [incidentOn('a')] });
  assert.deepEqual(cluster.counts(), [undefined, undefined]);
});
