import { describe, expect, it } from '@jest/globals';
import {
  allCrds,
  JAXJob,
  MANAGED_BY_OPERATOR,
  type OpenApiSchema,
  PyTorchJob,
  type TrainingJob,
  trainingKinds,
  validateJob,
} from '@muster/crd-schema';
import { parse } from 'yaml';
import { useCluster } from './clusters/use-cluster.fixture.ts';
import { hasCorpus, readCorpus } from './corpus.fixture.ts';
import { badJobs, type Case, goodJobs, job, malformedJobs, minimal } from './crd-jobs.fixture.ts';

const env = useCluster();

const inOwnNamespace = (job: Case['job']) => ({
  ...job,
  metadata: { ...job.metadata, namespace: env.namespace },
});

const refusalOf = (request: Promise<unknown>) =>
  request.then(
    () => '',
    (error: Error) => error.message,
  );
const tryCreate = ({ kind, job }: Case) =>
  refusalOf(env.client.create(kind, inOwnNamespace(job), { dryRun: true, fieldValidation: 'Strict' }));
const create = ({ job }: Case) =>
  env.cluster.kubectl(['create', '-f-'], { input: JSON.stringify(inOwnNamespace(job)) });

// The API server writes a map's key in brackets for a rule, and after a dot for the schema.
const dotted = (text: string) => text.replaceAll(/\[(.*?)]/g, '.$1');

describe('validateJob and the API server', () => {
  it.each(Object.entries(goodJobs))('both accept %s', async (_, good) => {
    expect(validateJob(good.kind, good.job).errors).toEqual([]);
    expect(await tryCreate(good)).toBe('');
  });

  it.each(Object.entries({ ...badJobs, ...malformedJobs }))(
    'both refuse %s, and name the field',
    async (_, [bad, path, serverPath = path]) => {
      const error = validateJob(bad.kind, bad.job).errors.find((each) => each.path === path);
      const refusal = await tryCreate(bad);
      expect(error).toBeDefined();
      expect(dotted(refusal)).toMatch(new RegExp(`[ ".]${dotted(serverPath)}[:"]`));
      expect(refusal).not.toContain('evaluating rule');
      if (bad.kind.rules.some(({ message }) => message === error?.message && message !== 'is required')) {
        expect(refusal).toContain(error?.message);
      }
    },
  );

  const managed = { runPolicy: { managedBy: MANAGED_BY_OPERATOR } };
  const queued = (queue: string) => ({ runPolicy: { schedulingPolicy: { queue } } });
  const workers = (replicas: number) => job(JAXJob, { Worker: { replicas } });
  const updates: [string, Case, Case, path: string | undefined][] = [
    ...trainingKinds.map((kind): (typeof updates)[number] => [
      `adding managedBy to a ${kind.kind}`,
      minimal(kind),
      minimal(kind, managed),
      'spec.runPolicy.managedBy',
    ]),
    ['removing managedBy', minimal(JAXJob, managed), minimal(JAXJob), 'spec.runPolicy.managedBy'],
    [
      'changing the queue',
      minimal(JAXJob, queued('a')),
      minimal(JAXJob, queued('b')),
      'spec.runPolicy.schedulingPolicy.queue',
    ],
    ['setting a queue for the first time', minimal(JAXJob), minimal(JAXJob, queued('a')), undefined],
    ['scaling as far as Service names fit', workers(1), workers(10), undefined],
    ['scaling past that', workers(10), workers(11), 'metadata.name'],
    [
      'removing an image',
      minimal(JAXJob),
      minimal(JAXJob, {}, { main: { image: '' } }),
      'spec.jaxReplicaSpecs[Worker].template.spec.containers[0].image',
    ],
    [
      'renaming the main container',
      minimal(JAXJob),
      minimal(JAXJob, {}, { main: { name: 'x' } }),
      'spec.jaxReplicaSpecs[Worker].template.spec.containers',
    ],
  ];

  it.each(updates.map((row, index) => [...row, index] as const))(
    'agree on %s',
    async (_, before, after, path, index) => {
      // With 54 characters, a JAXJob has room for ten workers.
      const name = `update-${index}`.padEnd(before.kind === JAXJob ? 54 : 0, 'n');
      const metadata = { name, namespace: env.namespace };
      const previous = await env.client.create(before.kind, { ...before.job, metadata });
      const next = { ...previous, spec: after.job.spec };
      const { errors } = validateJob(after.kind, next, { previous });
      const refusal = await refusalOf(env.client.replace(after.kind, next));
      expect(errors.map((error) => error.path)).toEqual(path ? [path] : []);
      expect(refusal).toEqual(path ? expect.stringContaining(`${path}: `) : '');
    },
  );
});

describe('kubectl', () => {
  it('refuses a typo in a pod template', async () => {
    const input = JSON.stringify(inOwnNamespace(minimal(JAXJob, {}, { pod: { nodeSelecter: {} } }).job));
    await expect(env.cluster.kubectl(['apply', '-f-'], { input })).rejects.toThrow(
      /unknown field ".*\.nodeSelecter"/,
    );
  });

  it("applies a Go client's null timestamp on the server side", async () => {
    const input = JSON.stringify(
      inOwnNamespace(minimal(JAXJob, {}, { metadata: { creationTimestamp: null } }, 'go').job),
    );
    expect(await env.cluster.kubectl(['apply', '--server-side', '-f-'], { input })).toContain('applied');
  });

  it('stores a spec with no defaults but suspend and the protocol of a port', async () => {
    const given = job(
      PyTorchJob,
      { Worker: { main: { ports: [{ containerPort: 1 }] } } },
      { runPolicy: {} },
      'plain',
    );
    const stored = job(
      PyTorchJob,
      { Worker: { main: { ports: [{ containerPort: 1, protocol: 'TCP' }] } } },
      { runPolicy: { suspend: false } },
    );
    expect((await env.client.create(PyTorchJob, inOwnNamespace(given.job))).spec).toEqual(stored.job.spec);
  });

  it('explains our fields and lists those of the pod template', async () => {
    const explain = (field: string) => env.cluster.kubectl(['explain', `pytorchjob.spec.${field}`]);
    expect(await explain('runPolicy.backoffLimit')).toContain('How many container restarts');
    expect(await explain('pytorchReplicaSpecs.template.spec.containers')).toContain('imagePullPolicy');
  });

  it.each(trainingKinds.filter(({ scalable }) => scalable))(
    'scales a $kind within the rules',
    async (kind) => {
      await create(job(kind, { Worker: { replicas: 1 } }, {}, 'scaled'));
      const scale = (n: number) =>
        env.cluster.kubectl(['scale', `${kind.singular}/scaled`, `--replicas=${n}`]);
      await scale(3);
      const { spec } =
        (await env.client.get<TrainingJob>(kind, { namespace: env.namespace, name: 'scaled' })) ?? {};
      expect(spec).toMatchObject({ [kind.replicaField]: { Worker: { replicas: 3 } } });
      await expect(scale(20_001)).rejects.toThrow('at most 20000');
    },
  );

  it.each(trainingKinds)('shows the last condition as the state of a $kind', async (kind) => {
    await create(minimal(kind, {}, {}, 'shown'));
    const conditions = ['Created', 'Running'].map((type) => ({ type, status: 'True' }));
    const patch = { type: 'merge', body: { status: { conditions } } } as const;
    await env.client.patch(kind, { namespace: env.namespace, name: 'shown' }, patch, {
      subresource: 'status',
    });
    expect(await env.cluster.kubectl(['get', kind.plural, 'shown'])).toMatch(
      kind.kind === 'MPIJob'
        ? /^NAME +AGE +STATE\nshown +\w+ +Running\n/
        : /^NAME +STATE +AGE\nshown +Running +\w+\n/,
    );
  });
});

(hasCorpus ? describe : describe.skip)("Kubeflow's own files", () => {
  const HAS_UNKNOWN_FIELD = /^mxnet-tune|v1alpha1_rabit/;

  it('are accepted as manifests, but for the unknown fields in two of them', async () => {
    const manifests = readCorpus('training');
    expect(manifests.length).toBeGreaterThan(0);
    for (const [name, text] of manifests) {
      const manifest = parse(text, { version: '1.1' }) as Case['job'];
      const kind = trainingKinds.find((each) => each.kind === manifest.kind) ?? JAXJob;
      const job = { ...manifest, metadata: { ...manifest.metadata, namespace: env.namespace } };
      const types = new Set(validateJob(kind, job).errors.map(({ type }) => type));
      const odd = HAS_UNKNOWN_FIELD.test(name);
      expect([name, [...types], await tryCreate({ kind, job })]).toEqual(
        odd ? [name, ['Unknown'], expect.stringContaining('unknown field')] : [name, [], ''],
      );
      const pruned = await env.client.create(kind, job, { dryRun: true, fieldValidation: 'Ignore' });
      expect(validateJob(kind, pruned, { stored: true }).errors).toEqual([]);
    }
  });

  it.each(allCrds().filter(({ spec }) => spec.group === 'kubeflow.org'))(
    'have no field that our $spec.names.kind lacks, retypes, defaults or requires',
    (ours) => {
      const [[, text] = ['', '']] = readCorpus('crds', `kubeflow.org_${ours.spec.names.plural}`);
      const [theirs] = (parse(text) as typeof ours).spec.versions;
      const [version] = ours.spec.versions;
      expect(version.subresources).toEqual(theirs.subresources);
      expect(version.additionalPrinterColumns).toEqual(theirs.additionalPrinterColumns);
      // The old MXJob CRD takes a host alias with no address, which no pod may have.
      const differences = compare(theirs.schema.openAPIV3Schema, version.schema.openAPIV3Schema, '');
      expect(
        differences.filter((line) => !/mxReplicaSpecs.*hostAliases\.\*\.ip is required$/.test(line)),
      ).toEqual([]);
    },
  );
});

function compare(theirs: OpenApiSchema, ours: OpenApiSchema | undefined, path: string): string[] {
  if (!ours) return [`${path} is missing`];
  const entry = theirs.items ?? theirs.additionalProperties;
  return [
    ...(ours.type === theirs.type && ours.format === theirs.format ? [] : [`${path} has another type`]),
    ...(ours.default === undefined || ours.default === theirs.default ? [] : [`${path} has a default`]),
    ...(ours.required ?? [])
      .filter((name) => !theirs.required?.includes(name))
      .map((name) => `${path}.${name} is required`),
    ...Object.entries(theirs.properties ?? {}).flatMap(([name, field]) =>
      compare(field, ours.properties?.[name], `${path}.${name}`),
    ),
    ...(entry ? compare(entry, ours.items ?? ours.additionalProperties, `${path}.*`) : []),
  ];
}
