import { expect } from '@jest/globals';
import { renderChart } from '@muster/chart';
import { defineResource, Jobs, Pods, Secrets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { childrenOf, deployment } from './manifests.fixture.ts';
import { MPI_OPERATOR } from './runtime.fixture.ts';

export const MpiJobs = defineResource('kubeflow.org/v2beta1', 'MPIJob', 'mpijobs');
export const MPI_JOB = { namespace: 'mpi-team', name: 'm' };
export const PRIVATE_KEY = btoa('the private key');

/** Adds a stand-in for mpi-operator with one running job, and the objects that the chart has for MPIJob v2beta1. */
export async function addMpiOperator(env) {
  const trainingOperator = { replicas: 1, kinds: ['MPIJob'], mpiJobVersion: 'v2beta1', mpiPaused: true };
  const chart = await renderChart({ values: { trainingOperator, rssOperator: { enabled: false } } });
  const namespaces = [MPI_OPERATOR, MPI_JOB.namespace].map((name) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name },
  }));
  const args = ['-alsologtostderr', '--lock-namespace', MPI_OPERATOR];
  await env.apply(
    ...chart.filter(({ metadata }) => metadata.name.includes('mpijob')),
    ...namespaces,
    deployment(
      MPI_OPERATOR,
      'chart',
      1,
      { 'app.kubernetes.io/name': 'mpi-operator' },
      { image: 'mirror/mpi', args },
    ),
  );

  const replica = { replicas: 1, template: { spec: { containers: [{ name: 'main', image: 'mpi' }] } } };
  const spec = { mpiReplicaSpecs: { Launcher: replica, Worker: replica } };
  const job = await eventually('the CRD', () => env.client.create(MpiJobs, { metadata: MPI_JOB, spec }));
  const data = { 'ssh-privatekey': PRIVATE_KEY, 'ssh-publickey': btoa('the public key') };
  await env.apply(...childrenOf(job).map((child) => (child.kind === 'Secret' ? { ...child, data } : child)));
  await eventually('the launcher and the worker to run', async () => {
    const pods = await env.client.list(Pods, MPI_JOB);
    expect(pods.map(({ status }) => status.phase)).toEqual(['Running', 'Running']);
  });
}

/** What a switch must not change about the MPIJob. */
export async function mpiChildren({ client }) {
  const lists = await Promise.all([Pods, Jobs, Secrets].map((each) => client.list(each, MPI_JOB)));
  return lists
    .flat()
    .map(({ metadata: { uid, deletionTimestamp }, spec, data }) => ({ uid, deletionTimestamp, spec, data }));
}
