import { expect, test } from '@jest/globals';
import { renderChart } from '@muster/chart';
import { MPIJob, MPIJobV2beta1, TFJob, TrainJob } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { matches } from '@muster/labels';
import { findOperators } from './running-operators.ts';

const KINDS = { tf: TFJob, v1: MPIJob, v2beta1: MPIJobV2beta1, trainJob: TrainJob };

/** Which of `KINDS` already have an operator in the namespace `team`. */
async function covered(pods, leases = []) {
  const list = async (resource, { labelSelector, fieldSelector }) =>
    resource === Pods
      ? pods.filter(({ metadata }) =>
          matches(
            metadata.labels,
            Object.fromEntries(labelSelector.split(',').map((term) => term.split('='))),
          ),
        )
      : leases.filter(({ metadata }) => fieldSelector === `metadata.name=${metadata.name}`);
  const { operators } = await findOperators({ list }, 'team', new AbortController().signal);
  return Object.keys(KINDS).filter((name) => operators.some(({ runs }) => runs(KINDS[name])));
}

const GO = { 'control-plane': 'kubeflow-training-operator' };

test.each([
  [GO, [], ['tf', 'v1']],
  [GO, ['-enable-scheme', 'tfjob'], ['tf']],
  [GO, ['--namespace=other'], []],
  [GO, ['--namespace=$(TEAM)'], ['tf', 'v1']],
  [GO, ['--mpi-job-version=v2beta1'], ['tf', 'v2beta1']],
  [{ app: 'mpi-operator' }, ['-alsologtostderr'], ['v2beta1']],
  [{ 'app.kubernetes.io/name': 'trainer', 'app.kubernetes.io/component': 'manager' }, [], ['trainJob']],
])('a pod with %j and %j runs %j', async (labels, args, kinds) => {
  expect(await covered([{ metadata: { labels }, spec: { containers: [{ args }] } }])).toEqual(kinds);
});

test.each([
  [0, ['tf', 'v1']],
  [120_000, []],
])("training-operator's Lease, renewed %d ms ago, stands for %j", async (age, kinds) => {
  const spec = { holderIdentity: 'a', renewTime: new Date(Date.now() - age).toISOString() };
  expect(
    await covered([], [{ metadata: { name: '1ca428e5.training-operator.kubeflow.org' }, spec }]),
  ).toEqual(kinds);
});

test.each([
  [{}, ['tf', 'v1']],
  [{ mpiJobVersion: 'v2beta1', kinds: ['MPIJob'] }, ['v2beta1']],
  [{ mpiJobVersion: 'v2beta1', mpiPaused: true }, ['tf']],
])("the pods of Muster's chart with %j run %j", async (trainingOperator, kinds) => {
  const objects = await renderChart({ values: { trainingOperator } });
  const running = objects.filter(({ kind, spec }) => kind === 'Deployment' && spec.replicas > 0);
  expect(await covered(running.map(({ spec }) => spec.template))).toEqual(kinds);
});
