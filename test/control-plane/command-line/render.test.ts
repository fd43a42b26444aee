import { beforeAll, describe, expect, test } from '@jest/globals';
import {
  ConfigMaps,
  defineResource,
  HorizontalPodAutoscalers,
  Pods,
  RoleBindings,
  Roles,
  ServiceAccounts,
  Services,
} from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { parseManifests } from '@muster/manifests';
import { schemalessCrd } from '../training/crds.fixture.ts';
import { AUTOSCALED, job, SMALL_JOBS } from '../training/jobs.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { Stage } from '../training/stage.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const PodGroups = defineResource('scheduling.x-k8s.io/v1alpha1', 'PodGroup', 'podgroups');
const CHILDREN = [
  Pods,
  Services,
  ConfigMaps,
  ServiceAccounts,
  Roles,
  RoleBindings,
  HorizontalPodAutoscalers,
  PodGroups,
];
const JOBS = [...SMALL_JOBS, job('PyTorchJob', { Worker: 2 }, AUTOSCALED)];
const FLAGS = [
  '--gang-scheduler-name=gangs',
  '--pytorch-init-container-image=wait:1',
  '--pytorch-init-container-max-tries=7',
  '--mpi-kubectl-delivery-image=kubectl:1',
  '--job-default=muster/services=per-job',
];

const stage = new Stage();

beforeAll(async () => {
  await stage.cluster.kubectl(['apply', '-f', '-'], { input: schemalessCrd(PodGroups) });
  await stage.cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
});

/** By kind and name, without what an API server makes up anew each time. */
function comparable(objects) {
  return Object.fromEntries(
    objects.map(
      ({
        status,
        metadata: { uid, resourceVersion, creationTimestamp, managedFields, ...metadata },
        ...rest
      }) => [
        `${rest.kind}/${metadata.name}`,
        JSON.parse(JSON.stringify({ ...rest, metadata }).replace(/kube-api-access-\w+/g, 'token')),
      ],
    ),
  );
}

describe.each([
  ['no flags', []],
  ['every flag', FLAGS],
])('with %s', (_, flags) => {
  const prepared: { scenario: Scenario; expected: object }[] = [];

  // A dry run fills in the server's defaults, and has to come before the operator takes the names.
  beforeAll(async () => {
    await stage.retireOperators();
    for (const manifest of JOBS) {
      const scenario = await stage.submit(manifest);
      const { uid } = (await scenario.find(scenario.jobs, scenario.name)).metadata;
      const input = JSON.stringify({ ...manifest, metadata: { ...manifest.metadata, uid } });
      const { out, code } = await invoke(
        ['render', '-f', '-', '-o', 'json', '-n', scenario.namespace, ...flags],
        input,
      );
      expect(code).toBe(0);
      const stored = JSON.parse(out).items.map((item) =>
        stage.client.create(
          CHILDREN.find(({ kind }) => kind === item.kind),
          item,
          { dryRun: true, fieldValidation: 'Strict' },
        ),
      );
      prepared.push({ scenario, expected: comparable(await Promise.all(stored)) });
    }
    await stage.start({ args: flags });
  });

  test.each(JOBS.map(({ kind }, index) => [kind, index]))(
    'render equals what the operator creates for a %s (%i)',
    async (_, index) => {
      const { scenario, expected } = prepared[index];
      expect(Object.keys(expected).length).toBeGreaterThan(2);
      await eventually(async () => {
        const lists = await Promise.all(CHILDREN.map((resource) => scenario.list(resource)));
        expect(comparable(lists.flat().filter(({ metadata }) => metadata.ownerReferences))).toEqual(expected);
      });
    },
  );
});

test('bare words, numbers and merges mean what they do to kubectl', async () => {
  const words =
    'yes No on OFF y ~ 0755 0o17 089 0x1F 0b11 1_000 1e3 +5 -.5 1. 1:30 2024-01-02 1.2.3 0x _1 tRue'.split(
      ' ',
    );
  const text = `apiVersion: v1\nkind: Toy\nmetadata: { name: t }\nspec:\n  on: !!str 1\n  a: 1\n  <<: [{ a: 2, b: 2 }, { a: 3, c: 3 }]\n  b: 4\n  words:\n${words.map((word) => `  - ${word}\n`).join('')}`;
  const theirs = await stage.cluster.kubectl(['label', '--local', '-f', '-', '-o', 'json', 'a=b'], {
    input: text,
  });
  expect(parseManifests(Buffer.from(text), 'f')[0].object.spec).toEqual(JSON.parse(theirs).spec);
});
