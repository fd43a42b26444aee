import { describe, expect, it } from '@jest/globals';
import {
  crdFor,
  MANAGED_BY_MULTIKUEUE,
  MANAGED_BY_TRAINER,
  type OpenApiSchema,
  trainerKinds,
  TrainingRuntime,
  TrainJob,
  validateRuntime,
  validateTrainJob,
} from '@muster/crd-schema';
import { parse, parseAllDocuments } from 'yaml';
import { useCluster } from './clusters/use-cluster.fixture.ts';
import { hasCorpus, readTrainerCorpus } from './corpus.fixture.ts';
import { podPatch, replicatedJob, runtime, trainJob } from './crd-trainjobs.fixture.ts';

// It has our CRDs of Trainer's kinds, and no operator that serves them in every namespace.
const env = useCluster('with-operators');

let count = 0;
const named = () => ({ namespace: env.namespace, name: `case-${++count}` });
const refusalOf = (request: Promise<unknown>) =>
  request.then(
    () => '',
    (error: Error) => error.message,
  );

/** The API server and the validation in TypeScript both refuse `path` and nothing else, or both accept. */
function expectAgreement({ errors }, refusal: string, path: string | undefined) {
  expect(errors.map((error) => error.path)).toEqual(path ? [path] : []);
  expect(refusal).toEqual(path ? expect.stringContaining(`${path}: `) : '');
  expect(refusal).not.toContain('evaluating rule');
}

describe('validation and the API server agree on a new', () => {
  it.each([
    ['with nothing but a runtime', {}, undefined],
    ['with no nodes', { trainer: { numNodes: 0 } }, 'spec.trainer.numNodes'],
    ['with no processes', { trainer: { numProcPerNode: 0 } }, 'spec.trainer.numProcPerNode'],
    ['with an empty storageUri', { initializer: { model: { storageUri: '' } } }, undefined],
    [
      'with a path as storageUri',
      { initializer: { model: { storageUri: '/data' } } },
      'spec.initializer.model.storageUri',
    ],
    [
      'with a manager that has no domain',
      { runtimePatches: [{ manager: 'team' }] },
      'spec.runtimePatches[0].manager',
    ],
    [
      'with two patches of one manager',
      { runtimePatches: [podPatch({}), podPatch({})] },
      'spec.runtimePatches[1]',
    ],
    ['with a deadline of 0', { activeDeadlineSeconds: 0 }, 'spec.activeDeadlineSeconds'],
    ['of another controller', { managedBy: 'example.com/other' }, 'spec.managedBy'],
    ['with an empty runtime name', { runtimeRef: { name: '' } }, 'spec.runtimeRef.name'],
  ])('TrainJob %s', async (_, spec, path) => {
    const job = trainJob(named(), spec);
    expectAgreement(
      validateTrainJob(job),
      await refusalOf(env.client.create(TrainJob, job, { dryRun: true })),
      path,
    );
  });

  const claim = (metadata: object) => ({ volumeClaimPolicies: [{ templates: [{ metadata }] }] });
  const dependent = { ...replicatedJob('b'), dependsOn: [{ name: 'a', status: 'Ready' }] };
  it.each([
    ['with a claim', {}, claim({ name: 'data' }), undefined],
    [
      'with a claim in another namespace',
      {},
      claim({ name: 'data', namespace: 'x' }),
      'spec.template.spec.volumeClaimPolicies',
    ],
    ['with two frameworks', { mlPolicy: { torch: {}, jax: {} } }, {}, 'spec.mlPolicy'],
    ['with no nodes', { mlPolicy: { numNodes: 0 } }, {}, 'spec.mlPolicy.numNodes'],
    [
      'that injects variables into the trainer',
      { mlPolicy: { torch: { envInjection: { targets: [{ jobName: 'node', containerNames: ['node'] }] } } } },
      {},
      'spec.mlPolicy.torch.envInjection.targets[0].containerNames',
    ],
    [
      'with both InOrder and dependsOn',
      {},
      { startupPolicy: { startupPolicyOrder: 'InOrder' }, replicatedJobs: [replicatedJob('a'), dependent] },
      'spec.template.spec.startupPolicy',
    ],
  ])('runtime %s', async (_, spec, jobSet, path) => {
    const object = runtime(named(), spec, jobSet);
    const refusal = await refusalOf(env.client.create(TrainingRuntime, object, { dryRun: true }));
    expectAgreement(validateRuntime(object), refusal, path);
  });
});

describe('validation and the API server agree on an update', () => {
  const trainer = (fields: object) => ({ trainer: fields });
  const limits = (amounts: object) => trainer({ resourcesPerNode: { limits: amounts } });
  const patched = (pod: object, suspend = false) => ({ suspend, runtimePatches: [podPatch(pod)] });
  const zone = (zone: string) => ({ nodeSelector: { zone } });
  const POD =
    'spec.runtimePatches[0].trainingRuntimeSpec.template.spec.replicatedJobs[0].template.spec.template.spec';
  const mount = (more: object) => ({
    containers: [{ name: 'node', volumeMounts: [{ name: 'a', mountPath: '/a', ...more }] }],
  });

  it.each([
    ['that suspends', {}, { suspend: true }, undefined],
    [
      'that keeps an amount which is no quantity',
      limits({ cpu: '1e1.5' }),
      { ...limits({ cpu: '1e1.5' }), suspend: true },
      undefined,
    ],
    ['of the runtime', {}, { runtimeRef: { name: 'jax', kind: 'TrainingRuntime' } }, 'spec.runtimeRef.name'],
    [
      'of managedBy',
      { managedBy: MANAGED_BY_TRAINER },
      { managedBy: MANAGED_BY_MULTIKUEUE },
      'spec.managedBy',
    ],
    ['that adds a trainer', {}, trainer({ numNodes: 2 }), 'spec.trainer'],
    ['that removes the deadline', { activeDeadlineSeconds: 5 }, {}, 'spec.activeDeadlineSeconds'],
    ['of numNodes', trainer({ numNodes: 2 }), trainer({ numNodes: 3 }), 'spec.trainer.numNodes'],
    ['that adds arguments', trainer({}), trainer({ args: ['a'] }), 'spec.trainer.args'],
    [
      'of a variable',
      trainer({ env: [{ name: 'A', value: '1' }] }),
      trainer({ env: [{ name: 'A' }] }),
      'spec.trainer.env',
    ],
    ['of an amount', limits({ cpu: 1 }), limits({ cpu: '1500m' }), 'spec.trainer.resourcesPerNode.limits'],
    [
      'that adds a resource',
      limits({ cpu: 1 }),
      limits({ cpu: 1, 'a.b/c': 1 }),
      'spec.trainer.resourcesPerNode.limits',
    ],
    [
      'of an initializer',
      { initializer: { dataset: { storageUri: 'hf://a' } } },
      { initializer: { dataset: { storageUri: 'hf://b' } } },
      'spec.initializer.dataset.storageUri',
    ],
    [
      'that respells amounts as a Go client does',
      limits({ cpu: 2, memory: '0.5Gi', 'nvidia.com/gpu': '1', 'a.b/c': 1 }),
      limits({ cpu: '2', memory: '512Mi', 'nvidia.com/gpu': 1, 'a.b/c': '1' }),
      undefined,
    ],
    [
      'that drops empty values as a Go client does',
      { ...patched(mount({ readOnly: false })), ...trainer({ args: [], env: [{ name: 'A', value: '' }] }) },
      { ...patched(mount({}), true), ...trainer({ env: [{ name: 'A' }] }) },
      undefined,
    ],
    ["of a running job's patch", patched(zone('a')), patched(zone('b')), 'spec.runtimePatches'],
    ['that adds a patch to a running job', {}, patched(zone('a')), 'spec.runtimePatches'],
    [
      "that drops the time of a running job's patch",
      { runtimePatches: [{ ...podPatch(zone('a')), time: '2026-01-01T00:00:00Z' }] },
      patched(zone('a')),
      undefined,
    ],
    ['that patches and resumes', patched(zone('a'), true), patched(zone('b')), undefined],
    [
      "of a patch's serviceAccountName",
      patched({ serviceAccountName: 'a' }, true),
      patched({ serviceAccountName: 'b' }, true),
      `${POD}.serviceAccountName`,
    ],
    [
      "that adds to a patch's volumes",
      patched({ volumes: [{ name: 'a' }] }, true),
      patched({ volumes: [{ name: 'a' }, { name: 'b' }] }, true),
      `${POD}.volumes`,
    ],
    [
      'that drops a field which Kueue does not know',
      patched({ terminationGracePeriodSeconds: 5 }, true),
      patched({}, true),
      undefined,
    ],
  ])('%s', async (_, before, after, path) => {
    const previous = await env.client.create(TrainJob, trainJob(named(), before));
    const next = trainJob(previous.metadata, after);
    expectAgreement(
      validateTrainJob(next, { previous }),
      await refusalOf(env.client.replace(TrainJob, next)),
      path,
    );
  });
});

it("keeps the patches of two managers apart, and keeps the trainer's progress", async () => {
  const metadata = named();
  const apply = (manager: string) =>
    env.cluster.kubectl(['apply', '--server-side', `--field-manager=${manager}`, '--filename=-'], {
      input: JSON.stringify(
        trainJob(metadata, { suspend: true, runtimePatches: [podPatch({}, `example.com/${manager}`)] }),
      ),
    });
  await apply('a');
  await apply('b');
  const trainerStatus = {
    lastUpdatedTime: '2026-01-01T00:00:00Z',
    progressPercentage: 5,
    metrics: [{ name: 'loss', value: '1' }],
  };
  const patch = { type: 'merge', body: { status: { trainerStatus } } } as const;
  const job = await env.client.patch(TrainJob, metadata, patch, { subresource: 'status' });
  expect(job.spec?.runtimePatches?.map(({ manager }) => manager)).toEqual(['example.com/a', 'example.com/b']);
  expect(job.status).toEqual({ trainerStatus });
});

(hasCorpus ? describe : describe.skip)("Kubeflow Trainer's own files", () => {
  const upstream = useCluster('upstream-crds');
  const theirCrd = (plural: string) =>
    parse(readTrainerCorpus('crds').find(([name]) => name.endsWith(`_${plural}.yaml`))?.[1] ?? '');

  it.each(trainerKinds)(
    'have no field that our $kind lacks, or types, defaults, requires, bounds or merges differently',
    (kind) => {
      const [{ spec: theirs }, { spec: ours }] = [theirCrd(kind.plural), crdFor(kind)];
      expect([ours.names, ours.scope]).toEqual([theirs.names, theirs.scope]);
      expect(ours.versions[0].additionalPrinterColumns).toEqual(
        theirs.versions[0].additionalPrinterColumns ?? [],
      );
      // Trainer's CRD allows the same two values of managedBy, by a rule.
      expect(
        differences(theirs.versions[0].schema.openAPIV3Schema, ours.versions[0].schema.openAPIV3Schema, ''),
      ).toEqual(kind === TrainJob ? ['.spec.managedBy: enum', '.spec.managedBy: maxLength'] : []);
    },
  );

  it("are stored under our CRDs as they are under Trainer's", async () => {
    const manifests = [...readTrainerCorpus('runtimes'), ...readTrainerCorpus('examples')]
      .flatMap(([, text]) => parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS()))
      .filter((manifest) => manifest?.apiVersion === TrainJob.apiVersion);
    expect(manifests.length).toBeGreaterThan(15);
    for (const { kind: name, spec } of manifests) {
      const kind = name === TrainJob.kind ? TrainJob : TrainingRuntime;
      const [ours, theirs] = await Promise.all(
        [env, upstream].map(({ client, namespace }) =>
          client.create(
            kind,
            { metadata: { namespace, name: 'copy' }, spec },
            { dryRun: true, fieldValidation: 'Strict' },
          ),
        ),
      );
      expect(ours.spec).toEqual(theirs.spec);
    }
  });
});

const KEYWORDS = [
  ...[
    'type',
    'format',
    'default',
    'enum',
    'required',
    'minimum',
    'minLength',
    'maxLength',
    'minItems',
    'maxItems',
  ],
  ...['x-kubernetes-list-type', 'x-kubernetes-list-map-keys', 'x-kubernetes-map-type'],
];

function differences(theirs: OpenApiSchema, ours: OpenApiSchema | undefined, path: string): string[] {
  if (!ours) return [`${path} is missing`];
  if (ours['x-kubernetes-preserve-unknown-fields']) return [];
  const text = (value: unknown) => JSON.stringify(Array.isArray(value) ? value.toSorted() : value);
  const entry = theirs.items ?? theirs.additionalProperties;
  return [
    ...KEYWORDS.filter((key) => text(theirs[key]) !== text(ours[key])).map((key) => `${path}: ${key}`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([name, field]) =>
      differences(field, ours.properties?.[name], `${path}.${name}`),
    ),
    ...(entry ? differences(entry, ours.items ?? ours.additionalProperties, `${path}.*`) : []),
  ];
}
