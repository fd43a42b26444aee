import { beforeAll, describe, expect, test } from '@jest/globals';
import {
  ConfigMaps,
  HorizontalPodAutoscalers,
  Pods,
  RoleBindings,
  Roles,
  ServiceAccounts,
  Services,
} from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { parseManifests } from '@muster/manifests';
import { PluginPodGroups } from '../training/crds.fixture.ts';
import { AUTOSCALED, job, SMALL_JOBS } from '../training/jobs.fixture.ts';
import { Scenario } from '../training/scenario.fixture.ts';
import { TrainingEnv } from '../training/env.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const CHILDREN = [
  Pods,
  Services,
  ConfigMaps,
  ServiceAccounts,
  Roles,
  RoleBindings,
  HorizontalPodAutoscalers,
  PluginPodGroups,
];
const JOBS = [...SMALL_JOBS, job('PyTorchJob', { Worker: 2 }, AUTOSCALED)].map((manifest, index) => ({
  ...manifest,
  metadata: { name: `j${index}` },
}));
const FLAGS = [
  '--gang-scheduler-name=gangs',
  '--pytorch-init-container-image=wait:1',
  '--pytorch-init-container-max-tries=7',
  '--mpi-kubectl-delivery-image=kubectl:1',
  '--job-default=muster/services=per-job',
];

const env = new TrainingEnv();

/** By kind and name, without the fields that the API server generates for each object. */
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

  // A dry-run create fills in the API server's defaults. It would fail once the operator has created the same names.
  beforeAll(async () => {
    const namespace = await env.createNamespace();
    for (const manifest of JOBS) {
      const scenario = new Scenario(env.cluster, env.client, namespace, manifest);
      const { uid } = (await scenario.submit()).metadata;
      const input = JSON.stringify({ ...manifest, metadata: { ...manifest.metadata, uid } });
      const { out, code } = await invoke(
        ['render', '-f', '-', '-o', 'json', '-n', scenario.namespace, ...flags],
        input,
      );
      expect(code).toBe(0);
      const stored = JSON.parse(out).items.map((item) =>
        env.client.create(
          CHILDREN.find(({ kind }) => kind === item.kind),
          item,
          { dryRun: true, fieldValidation: 'Strict' },
        ),
      );
      prepared.push({ scenario, expected: comparable(await Promise.all(stored)) });
    }
    await env.startOperatorFor({ namespace }, { args: flags });
  });

  test.each(JOBS.map(({ kind }, index) => [kind, index]))(
    'render equals what the operator creates for a %s (%i)',
    async (_, index) => {
      const { scenario, expected } = prepared[index];
      expect(Object.keys(expected).length).toBeGreaterThan(2);
      await eventually(async () => {
        const lists = await Promise.all(CHILDREN.map((resource) => scenario.list(resource)));
        const children = lists
          .flat()
          .filter(({ metadata }) => metadata.ownerReferences?.[0].name === scenario.name);
        expect(comparable(children)).toEqual(expected);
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
  const theirs = await env.cluster.kubectl(['label', '--local', '-f', '-', '-o', 'json', 'a=b'], {
    input: text,
  });
  expect(parseManifests(Buffer.from(text), 'f')[0].object.spec).toEqual(JSON.parse(theirs).spec);
});
