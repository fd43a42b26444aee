import { expect, it } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import {
  allCrds,
  applyDefaults,
  count,
  crdFor,
  crdsYaml,
  defineTrainingKind,
  type OpenApiSchema,
  replicaSpecs,
  requiresType,
  rule,
  runPolicy,
  validateJob,
} from '../index.ts';
import { jobOf } from '../training/jobs.fixture.ts';

const crds = allCrds();

function nodes(schema: OpenApiSchema, path = ''): [string, OpenApiSchema][] {
  const entry = schema.items ?? schema.additionalProperties;
  const children = Object.entries({ ...schema.properties, ...(entry && { '*': entry }) });
  return [[path, schema], ...children.flatMap(([name, child]) => nodes(child, `${path}.${name}`))];
}

it('prints YAML that reads back as the CRDs, with no aliases', () => {
  const documents = parseAllDocuments(crdsYaml(), { version: '1.1' });
  expect(documents.map((document) => document.toJS({ maxAliasCount: 0 }))).toEqual(crds);
});

it.each(crds)('keeps $metadata.name within the annotation that kubectl apply writes', (crd) => {
  expect(JSON.stringify(crd).length).toBeLessThan(256 * 1024);
});

it.each(crds)('describes every field of $spec.names.kind, but none inside Kubernetes types', (crd) => {
  const fields = nodes(crd.spec.versions[0].schema.openAPIV3Schema).filter(([path]) =>
    /^\.(spec|status).*(?<!\*)$/.test(path),
  );
  const isEmbedded = (path: string) =>
    /\.(template|metrics|labelSelector|resources|ports|env|volumes|volumeMounts|tolerations|affinity)\./.test(
      path,
    ) || /\.(securityContext|sidecarContainers|imagePullSecrets|volumeClaimTemplates\.\*\.spec)\./.test(path);
  expect(fields.length).toBeGreaterThan(1000);
  expect(fields.filter(([path, { description }]) => isEmbedded(path) === Boolean(description))).toEqual([]);
});

it('gives a kind defined elsewhere defaults, validation and a CRD', () => {
  const RayJob = defineTrainingKind({
    kind: 'RayJob',
    description: 'A Ray cluster.',
    framework: 'ray',
    spec: z.object({ rayReplicaSpecs: replicaSpecs('The pods.'), runPolicy, shards: count().optional() }),
    replicaField: 'rayReplicaSpecs',
    replicaTypes: ['Head', 'Worker'],
    mainContainer: 'ray',
    port: { name: 'gcs', number: 6379 },
    defaultRestartPolicy: 'Never',
    defaults: (spec) => ({ shards: 2, ...spec }),
    rules: [
      requiresType('rayReplicaSpecs', 'Head'),
      rule<number>({
        at: ['spec', 'shards'],
        type: 'Invalid',
        message: 'must be even',
        always: { cel: (shards) => `${shards} % 2 == 0`, holds: (shards) => shards % 2 === 0 },
      }),
    ],
  });

  expect(applyDefaults(RayJob, jobOf(RayJob, { head: {} }))).toMatchObject({
    spec: { shards: 2 },
    groups: [{ type: 'Head' }],
  });
  expect(
    validateJob(RayJob, jobOf(RayJob, { Worker: {} }, { shards: 3 })).errors.map(({ path }) => path),
  ).toEqual(['spec.rayReplicaSpecs[Head]', 'spec.shards']);
  const { metadata, spec } = crdFor(RayJob);
  const shards = spec.versions[0].schema.openAPIV3Schema.properties?.['spec']?.properties?.['shards'];
  expect(metadata.name).toBe('rayjobs.kubeflow.org');
  expect(shards?.['x-kubernetes-validations']).toEqual([
    { rule: 'oldSelf.hasValue() || (self % 2 == 0)', optionalOldSelf: true, message: 'must be even' },
    { rule: '(self % 2 == 0) || !(oldSelf % 2 == 0)', message: 'must be even' },
  ]);
});

const rayIn = (apiVersion: string) =>
  defineTrainingKind({
    apiVersion,
    kind: 'RayJob',
    description: 'A Ray cluster.',
    framework: 'ray',
    spec: z.object({ rayReplicaSpecs: replicaSpecs('The pods.'), runPolicy }),
    replicaField: 'rayReplicaSpecs',
    replicaTypes: ['Worker'],
    mainContainer: 'ray',
    port: { name: 'gcs', number: 6379 },
    defaultRestartPolicy: 'Never',
  });

it('puts a kind into the API group and version that it names', () => {
  const RayJob = rayIn('ray.example.com/v1alpha1');
  expect(parseAllDocuments(crdsYaml([RayJob]))[0]?.toJS()).toMatchObject({
    metadata: { name: 'rayjobs.ray.example.com' },
    spec: { group: 'ray.example.com', versions: [{ name: 'v1alpha1' }] },
  });
  const errorsIn = (apiVersion: string) =>
    validateJob(RayJob, { ...jobOf(RayJob, { Worker: {} }), apiVersion }).errors;
  expect(errorsIn('ray.example.com/v1alpha1')).toEqual([]);
  expect(errorsIn('kubeflow.org/v1')).toMatchObject([{ path: 'apiVersion' }]);
});

it.each(['', 'v1', 'ray/v1', 'example.com', 'Example.com/v1', 'example.com/1', 'example.com/v1/jobs'])(
  'refuses the apiVersion %j, for which no CRD can be made',
  (apiVersion) => expect(() => rayIn(apiVersion)).toThrow('The apiVersion of RayJob must be'),
);
