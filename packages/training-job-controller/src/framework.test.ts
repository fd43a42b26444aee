import { describe, expect, test } from '@jest/globals';
import { defineTrainingKind, replicaSpecs, runPolicy } from '@muster/crd-schema';
import { isLabelValue } from '@muster/labels';
import * as z from 'zod';
import { defineFramework, trainingJobControllers, trainingRules } from './index.ts';
import { running, started } from './test-env.fixture.ts';

function ray(options = {}) {
  const RayJob = defineTrainingKind({
    kind: 'RayJob',
    description: 'A Ray head and its workers.',
    framework: 'ray',
    spec: z.object({ rayReplicaSpecs: replicaSpecs('The pods to run.'), runPolicy }),
    replicaField: 'rayReplicaSpecs',
    replicaTypes: ['Head', 'Worker'],
    mainContainer: 'ray',
    port: { name: 'gcs', number: 6379 },
    defaultRestartPolicy: 'Never',
    ...options,
  });
  return defineFramework(RayJob, {
    lead: () => 'Head',
    env: ({ job }) => ({ RAY_ADDRESS: `${job.host('Head')}:${job.port('Head')}` }),
  });
}

test.each([
  [{}, 'kubeflow.org/v1', 'rayjob-controller'],
  [{ apiVersion: 'ml.example.com/v1alpha2' }, 'ml.example.com/v1alpha2', 'rayjob-controller.ml.example.com'],
])(
  'a framework that is defined outside this package with %j runs on the same engine',
  (options, apiVersion, name) => {
    const env = running(ray(options), { Head: 1, Worker: 1 });
    expect([env.variables('worker-0'), env.names('services')]).toEqual([
      ['RAY_ADDRESS=j-head-0:6379'],
      ['j-head-0', 'j-worker-0'],
    ]);
    expect(env.pod('head-0').metadata).toMatchObject({
      labels: { 'training.kubeflow.org/operator-name': name },
      ownerReferences: [{ apiVersion, kind: 'RayJob' }],
    });
    expect(env.setPod('head-0', 'Succeeded', { code: 0 }).settle().state.reason).toBe('RayJobSucceeded');
  },
);

test("the RBAC rules name the kind's own group", () => {
  const rules = trainingRules([ray({ apiVersion: 'ml.example.com/v1' })]);
  expect(
    rules.filter(({ resources }) => resources[0].startsWith('rayjobs')).map(({ apiGroups }) => apiGroups),
  ).toEqual(Array(3).fill(['ml.example.com']));
  expect(rules.flatMap(({ apiGroups }) => apiGroups)).not.toContain('kubeflow.org');
});

describe('kinds of one name in different groups', () => {
  const long = `${'a'.repeat(60)}.example`;
  const kinds = ['kubeflow.org', 'example.com', `${long}.com`, `${long}.org`].map((group) =>
    ray({ apiVersion: `${group}/v1` }),
  );

  test('have different controller names, each fit for a label', () => {
    const names = trainingJobControllers(kinds).map(({ name }) => name);
    expect([new Set(names).size, names.every(isLabelValue)]).toEqual([4, true]);
  });

  test("do not take each other's pods, even orphans", () => {
    const [pods] = trainingJobControllers(kinds)[0].watches;
    const orphans = kinds.map((each) => {
      const pod = started(each, { Head: 1 }).pod('head-0');
      return { ...pod, metadata: { ...pod.metadata, ownerReferences: undefined } };
    });
    expect(
      orphans.map((pod) => pods.mapToOwners(pods.trim(pod)).map(({ apiVersion }) => apiVersion)),
    ).toEqual(kinds.map(({ kind }) => [kind.apiVersion]));
  });
});
