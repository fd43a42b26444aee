import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { crdFor, crdsYaml, type TrainingJob, trainingKinds, validateJob } from '@muster/crd-schema';
import { connect, hasStatus, type KubeClient } from '@muster/kube-client';
import { type Cluster, installCrds } from '@muster/local-cluster';
import { startWithCrds } from './clusters/start.fixture.ts';
import { hasCorpus, upstreamCrds } from './corpus.fixture.ts';
import { badJobs, type Case, job, minimal } from './crd-jobs.fixture.ts';
import { until } from './until.fixture.ts';

const CONSTRAINTS = new Set(['x-kubernetes-validations', 'enum', 'minimum', 'maximum']);

const earlierCrds = [
  {
    title: 'our CRDs without their rules',
    available: true,
    manifests: () =>
      JSON.stringify(
        { apiVersion: 'v1', kind: 'List', items: trainingKinds.map(crdFor) },
        (key, value: unknown) => (CONSTRAINTS.has(key) ? undefined : value),
      ),
  },
  {
    title: "Kubeflow's CRDs",
    available: hasCorpus,
    manifests: () => upstreamCrds(['kubeflow.org_']),
  },
];

// Some jobs are invalid because of their name, so each job keeps its name and gets a namespace of its own.
const stored = Object.fromEntries(
  Object.entries(badJobs).map(([title, [{ kind, job }]], index): [string, Case] => [
    title,
    {
      kind,
      job: {
        ...job,
        metadata: { ...job.metadata, namespace: `n${index}`, finalizers: ['example.com/hold'] },
      },
    },
  ]),
);

for (const { title, available, manifests } of earlierCrds) {
  (available ? describe : describe.skip)(`a bad job stored under ${title}, once ours are applied`, () => {
    let cluster: Cluster;
    let client: KubeClient;

    const isRefused = ({ kind, job }: Case) =>
      client.create(kind, job, { dryRun: true }).then(
        () => false,
        (error: unknown) => hasStatus(error, 422),
      );

    beforeAll(async () => {
      cluster = await startWithCrds(manifests());
      client = connect({ kubeconfig: cluster.kubeconfig });
      const items = Object.values(stored).map(({ job }) => ({
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name: job.metadata.namespace },
      }));
      await cluster.kubectl(['create', '-f-'], {
        input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      });
      await Promise.all(Object.values(stored).map(({ kind, job }) => client.create(kind, job)));
      await installCrds(cluster, crdsYaml(trainingKinds));
      for (const kind of trainingKinds) await until(() => isRefused(job(kind, {})));
    }, 600_000);
    afterAll(async () => {
      client?.close();
      await cluster?.stop();
    });

    /** Tries an update on the API server and in validateJob, and returns both results. */
    async function tryUpdate({ kind, job }: Case, change: (job: TrainingJob) => TrainingJob) {
      const previous = await client.get<TrainingJob>(kind, job.metadata);
      const next = change(structuredClone(previous ?? {}));
      const server = await client.replace(kind, next, { dryRun: true }).then(
        () => '',
        (error: Error) => error.message,
      );
      return { server, paths: validateJob(kind, next, { previous }).errors.map(({ path }) => path) };
    }

    it.each(Object.entries(stored))('stays writable with %s', async (_, bad) => {
      const { kind, job } = bad;
      const merge = (body: object, subresource?: string) =>
        client.patch<TrainingJob>(kind, job.metadata, { type: 'merge', body }, { subresource });

      const conditions = [{ type: 'Failed', status: 'True' }];
      expect((await merge({ status: { conditions } }, 'status')).status).toEqual({ conditions });
      await merge({ metadata: { annotations: { note: 'x' } } });
      if (job.spec) {
        expect(await tryUpdate(bad, editTemplates)).toEqual({ server: '', paths: [] });
        await merge({ spec: { runPolicy: { suspend: true } } });
      }
      expect((await merge({ metadata: { finalizers: null } })).metadata.finalizers).toBeUndefined();
    });

    const worker = (replicas: number) => ({ Worker: { replicas } });
    const changes: [string, keyof typeof stored, (before: Case) => Case, path?: string][] = [
      ['may be corrected', 'two PyTorch masters', ({ kind }) => minimal(kind)],
      [
        'may not break a second rule',
        'two PyTorch masters',
        ({ kind }) => job(kind, { Master: { replicas: 2 }, ...worker(0) }),
        'spec.pytorchReplicaSpecs[Worker].replicas',
      ],
      [
        'may not gain a second unknown type',
        'an unknown type',
        ({ kind }) => job(kind, { Master: {}, Chief: {} }),
        'spec.jaxReplicaSpecs[Chief]',
      ],
      [
        'may not swap one bad value for another',
        'cleanPodPolicy: none',
        ({ kind }) => minimal(kind, { runPolicy: { cleanPodPolicy: 'all' } }),
        'spec.runPolicy.cleanPodPolicy',
      ],
      [
        'may not add more Services whose names are too long',
        'a Service name of 64 characters',
        ({ kind }) => job(kind, worker(12)),
        'metadata.name',
      ],
      [
        'may not grow further past the most replicas',
        'too many replicas',
        ({ kind }) => job(kind, worker(30_000)),
        'spec.tfReplicaSpecs',
      ],
      [
        'may not gain a second container with no image',
        'JAXJob: no image',
        ({ kind }) => minimal(kind, {}, { containers: [{ name: 'new' }, { name: 'jax' }] }),
        'spec.jaxReplicaSpecs[Worker].template.spec.containers[0].image',
      ],
    ];

    it.each(changes.map(([what, name, change, path]) => ({ what, name, change, path })))(
      '$what',
      async ({ name, change, path }) => {
        const bad = stored[name] as Case;
        expect(await tryUpdate(bad, (job) => ({ ...job, spec: change(bad).job.spec }))).toEqual(
          path ? { server: expect.stringContaining('is invalid'), paths: [path] } : { server: '', paths: [] },
        );
      },
    );
  });
}

/** What Kueue does when it admits a job, and a changed container besides. */
function editTemplates(job: TrainingJob): TrainingJob {
  return JSON.parse(JSON.stringify(job), (key, value: { spec?: { containers: object[] } }) => {
    if (key !== 'template' || !value.spec) return value;
    const containers = value.spec.containers.map((container) => ({ ...container, workingDir: '/new' }));
    return { ...value, spec: { ...value.spec, containers, nodeSelector: { pool: 'gpu' } } };
  });
}
