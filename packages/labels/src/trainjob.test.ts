import { expect, test } from '@jest/globals';
import {
  classifyChildren,
  controllerReference,
  jobNameOf,
  REPLICA_INDEX_LABEL,
  replicaIndexOf,
  replicaLabels,
  replicaName,
  replicaTypeOf,
  trainJobSelector,
} from './index.ts';

const owner = { apiVersion: 'trainer.kubeflow.org/v1alpha1', kind: 'TrainJob', name: 'j', uid: 'u' };
const selector = trainJobSelector('j');
const pod = (name, index, labels = {}) => ({
  metadata: {
    name,
    labels: { ...replicaLabels(selector, 'node', index), ...labels },
    ownerReferences: [controllerReference(owner)],
  },
});

test("a TrainJob's pod is labelled and read by JobSet's keys", () => {
  const child = pod('j-node-0-3', 3);
  expect(child.metadata.labels).toEqual({
    'muster/managed-by': 'trainjob-operator',
    'jobset.sigs.k8s.io/jobset-name': 'j',
    'jobset.sigs.k8s.io/replicatedjob-name': 'node',
    'batch.kubernetes.io/job-completion-index': '3',
  });
  expect([jobNameOf(child), replicaTypeOf(child), replicaIndexOf(child)]).toEqual(['j', 'node', 3]);
});

test("a real JobSet's pod belongs to no job", () => {
  const child = pod('j-node-0-3-x7k2p', 3, { 'muster/managed-by': undefined });
  expect([jobNameOf(child), replicaTypeOf(child)]).toEqual([undefined, undefined]);
});

test('the pods of several Jobs are one group, and a pod with the name of another is surplus', () => {
  const group = { type: 'node', replicas: 6, podsPerJob: 3 };
  expect([0, 2, 3, 5].map((index) => replicaName('j', group, index))).toEqual([
    'j-node-0-0',
    'j-node-0-2',
    'j-node-1-0',
    'j-node-1-2',
  ]);
  const second = pod('j-node-1-1', 1, { [REPLICA_INDEX_LABEL]: '4' });
  const mislabelled = pod('j-node-1-2', 2);
  const { replicas, surplus } = classifyChildren([second, mislabelled], { owner, selector, groups: [group] });
  expect([...replicas.get('node')]).toEqual([[4, second]]);
  expect(surplus).toEqual([mislabelled]);
});
