import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import {
  allKinds,
  ClusterTrainingRuntime,
  crdFor,
  formatSnapshot,
  MPIJob,
  MPIJobV2beta1,
  PyTorchJob,
  trainerKinds,
  TrainingRuntime,
  TrainJob,
  trainingKinds,
} from '@muster/crd-schema';
import { ConfigMaps, defineResource, type KubeObject, Pods, type Resource } from '@muster/kube-client';
import { eventually, startWebhook, type Webhook } from '@muster/local-cluster';
import { startWithCrds } from '../clusters/start.fixture.ts';
import { podPatch, replicatedJob, runtime, trainJob } from '../crd-trainjobs.fixture.ts';
import { job, type Manifest, service, Services } from './manifests.fixture.ts';
import { ServerPods } from './server-pods.fixture.ts';
import { Mutating, Secrets, WebhookEnv, TRAINING, Validating } from './env.fixture.ts';

const RuntimeClasses = defineResource<KubeObject & { handler: string }>(
  'node.k8s.io/v1',
  'RuntimeClass',
  'runtimeclasses',
  'Cluster',
);
const PyTorchJobs: Resource<Manifest> = PyTorchJob;

/** CRDs with no validation of their own, so that every refusal comes from the webhook. */
function crds(): string {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const items = [...allKinds, ...trainerKinds].map(crdFor).map((crd) => ({
    ...crd,
    spec: {
      ...crd.spec,
      versions: [
        ...crd.spec.versions.map((version) => ({ ...version, schema })),
        // With both versions of MPIJob in one CRD, one control plane shows that each request is judged by its own.
        ...(crd.spec.names.kind === 'MPIJob'
          ? [{ name: 'v2beta1', served: true, storage: false, schema }]
          : []),
      ],
    },
  }));
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

const env = new WebhookEnv(() => startWithCrds(crds()));
const edit = (resource: Resource<Manifest>, namespace: string, name: string, body: object) =>
  env.client.patch(resource, { namespace, name }, { type: 'merge', body });
const invalid = (words: string) => ({ status: 422, message: expect.stringContaining(words) });
const names = async (resource: Resource) =>
  (await env.client.list(resource)).map(({ metadata }) => metadata.name);

describe('with both groups', () => {
  let webhook: Webhook;
  beforeAll(async () => void (webhook = await env.startWebhook({ args: ['--ignore-rss=false', '--v=4'] })));
  afterAll(() => env.uninstall());

  test.each(trainingKinds.map((kind) => [kind.kind, kind] as const))('a %s is validated', async (_, kind) => {
    const namespace = await env.createNamespace();
    await expect(env.client.create(kind, job(kind, namespace, ''))).rejects.toMatchObject(
      invalid('containers[0].image'),
    );
    await env.client.create(kind, job(kind, namespace));
    await expect(edit(kind, namespace, 'job', job(kind, namespace, ''))).rejects.toMatchObject({
      status: 422,
    });
  });

  test('an MPIJob is validated as the version in the request', async () => {
    const { metadata, spec } = job(MPIJob, await env.createNamespace());
    const create = (kind: Resource<Manifest>, more: object) =>
      env.client.create(kind, { metadata, spec: { ...spec, ...more } }, { dryRun: true });
    await create(MPIJobV2beta1, { mpiImplementation: 'MPICH' });
    await create(MPIJob, { mainContainer: 'mpi' });
    await expect(create(MPIJob, { mpiImplementation: 'MPICH' })).rejects.toMatchObject(
      invalid('spec.mpiImplementation'),
    );
    await expect(create(MPIJobV2beta1, { mpiImplementation: 'LAM' })).rejects.toMatchObject(
      invalid('OpenMPI'),
    );
  });

  const jobWithPod = async (pod: object, container: object = {}) => {
    const template = { spec: { containers: [{ name: 'pytorch', image: 'i', ...container }], ...pod } };
    const { metadata } = job(PyTorchJob, await env.createNamespace());
    return { metadata, spec: { pytorchReplicaSpecs: { Master: { replicas: 1, template } } } };
  };

  test('a pod field that only the installed CRD knows is admitted, and an unknown field of the job is not', async () => {
    const newer = await jobWithPod({ workloadRef: { name: 'w' } });
    await expect(
      env.client.create(PyTorchJobs, { ...newer, spec: { ...newer.spec, retryStrategy: 'x' } }),
    ).rejects.toMatchObject(invalid('spec.retryStrategy'));
    expect(await env.client.create(PyTorchJobs, newer)).toMatchObject({ spec: newer.spec });
  });

  test('a mount with no volume is admitted with a warning, since another webhook may add the volume', async () => {
    await env.client.create(
      PyTorchJobs,
      await jobWithPod({}, { volumeMounts: [{ name: 'data', mountPath: '/d' }] }),
    );
    expect(env.warnings.at(-1)).toMatch(/will refuse the pods.*volumeMounts\[0\].name: there is no volume/);
  });

  test.each([
    [{ 'muster/restart-strategy': 'inplace' }, 'must be recreate or in-place'],
    [{ 'muster/restart-strategy': 'in-place', 'muster/restart-scope': 'pod' }, 'remove muster/restart-scope'],
    [{ 'muster/restart-grace': '5' }, 'a duration above zero, such as 90s'],
    [{ 'muster/checkpoint-signal': 'SIGKILL' }, 'must be off, SIGUSR1, SIGUSR2'],
  ])('%j is refused with the accepted values', async (annotations, words) => {
    const { metadata, spec } = job(PyTorchJob, 'default');
    await expect(
      env.client.create(PyTorchJobs, { metadata: { ...metadata, annotations }, spec }, { dryRun: true }),
    ).rejects.toMatchObject(invalid(words));
  });

  test('a checkpoint signal draws one warning when it comes to have no effect', async () => {
    const namespace = await env.createNamespace();
    const { metadata, spec } = job(PyTorchJob, namespace);
    const count = () =>
      env.warnings.filter((each) => each.includes('checkpoint-signal has no effect')).length;
    const annotations = { 'muster/checkpoint-signal': 'USR1', 'muster/restart-strategy': 'in-place' };
    await env.client.create(PyTorchJobs, { metadata: { ...metadata, annotations }, spec });
    expect(count()).toBe(0);
    for (const change of [{ 'muster/restart-strategy': 'recreate' }, { 'muster/restart-grace': '5s' }]) {
      await edit(PyTorchJobs, namespace, 'job', { metadata: { annotations: change } });
      expect(count()).toBe(1);
    }
  });

  test('a deprecated field draws a warning', async () => {
    const { metadata, spec } = job(PyTorchJob, await env.createNamespace());
    await env.client.create(PyTorchJobs, {
      metadata,
      spec: { ...spec, elasticPolicy: { nProcPerNode: 2 } },
    });
    expect(env.warnings.at(-1)).toContain('nProcPerNode');
  });

  test("a new RemoteShuffleService keeps others' finalizers, gets ours, and asks for no upgrade", async () => {
    const changes = { metadata: { finalizers: ['example.com/x'] }, shuffleServer: { sync: true } };
    const namespace = await env.createNamespace();
    expect(await env.client.create(Services, service(namespace, changes))).toMatchObject({
      metadata: { finalizers: ['example.com/x', 'WaitingShuffleServer'] },
      spec: { shuffleServer: { sync: false } },
    });
    const update = { spec: { shuffleServer: { sync: true } } };
    expect(await edit(Services, namespace, 'demo', update)).toMatchObject(update);
  });

  test('an invalid RemoteShuffleService is refused with every field at fault', async () => {
    const changes = {
      coordinator: { runtimeClassName: 'absent' },
      shuffleServer: { upgradeStrategy: { type: 'SpecificUpgrade' } },
    };
    await expect(env.client.create(Services, service(await env.createNamespace(), changes))).rejects.toThrow(
      /specificNames.*spec\.coordinator\.runtimeClassName: there is no RuntimeClass "absent"/,
    );
  });

  test('a RemoteShuffleService can be corrected in mid-upgrade, but not broken', async () => {
    const namespace = await env.createNamespace();
    const { metadata } = await env.client.create(Services, service(namespace));
    const body = { status: { phase: 'Upgrading' } };
    await env.client.patch(Services, metadata, { type: 'merge', body }, { subresource: 'status' });
    const fix = { metadata: { labels: { a: 'b' } }, spec: { shuffleServer: { image: 'fixed', sync: true } } };
    expect(await edit(Services, namespace, 'demo', fix)).toMatchObject({ ...fix, ...body });

    const typo = { metadata: { annotations: { 'muster/max-draining': 'many' } } };
    await expect(edit(Services, namespace, 'demo', typo)).rejects.toMatchObject(
      invalid('muster/max-draining'),
    );
    const hidden = { spec: { shuffleServer: { sync: false, upgradeStrategy: { type: 'Fast' } } } };
    await expect(edit(Services, namespace, 'demo', hidden)).rejects.toMatchObject(invalid('upgradeStrategy'));
  });

  test('a RemoteShuffleService whose RuntimeClass is gone can still be edited and released', async () => {
    const namespace = await env.createNamespace();
    await env.client.create(RuntimeClasses, { metadata: { name: 'kata' }, handler: 'kata' });
    const manifest = service(namespace, { shuffleServer: { runtimeClassName: 'kata' } });
    const { metadata } = await env.client.create(Services, manifest);
    await env.client.delete(RuntimeClasses, { name: 'kata' });
    await edit(Services, namespace, 'demo', { spec: { shuffleServer: { replicas: 2 } } });
    await env.client.delete(Services, metadata);
    await edit(Services, namespace, 'demo', { metadata: { finalizers: null } });
    expect(await env.client.get(Services, metadata)).toBeUndefined();
  });

  test('requests are counted under the names of controller-runtime', async () => {
    const text = await (await fetch(webhook.metricsUrl)).text();
    expect(text).toMatch(
      /^controller_runtime_webhook_requests_total\{webhook="\/mutate\/rss",code="200"\} [1-9]/m,
    );
    expect(text).toMatch(
      /^controller_runtime_webhook_latency_seconds_count\{webhook="\/validate\/rss"\} [1-9]/m,
    );
    expect(text).toContain('controller_runtime_webhook_requests_in_flight{webhook="/validate/rss"} 0');
  });

  test('a registration that was deleted or weakened comes back', async () => {
    const { webhooks } = (await env.client.get(Validating, { name: 'rss-webhook' })) ?? {};
    const body = [{ op: 'replace', path: '/webhooks/0/failurePolicy', value: 'Ignore' }];
    await env.client.patch(Validating, { name: 'rss-webhook' }, { type: 'json', body });
    await env.client.delete(Mutating, { name: 'rss-webhook' });
    await eventually(async () => {
      expect((await env.client.get(Validating, { name: 'rss-webhook' }))?.webhooks).toEqual(webhooks);
      expect(await names(Mutating)).toEqual(['rss-webhook']);
    });
  });

  test("while it is down, the controllers' own writes and a teardown go through, and nothing else", async () => {
    const namespace = await env.createNamespace();
    await env.client.create(PyTorchJobs, job(PyTorchJob, namespace));
    const { metadata } = await env.client.create(Services, service(namespace));
    const sync = (sync: boolean) => ({ spec: { shuffleServer: { sync } } });
    await edit(Services, namespace, 'demo', sync(true));
    await webhook.stop();

    const record = { metadata: { annotations: { 'muster/record': '{}' } } };
    await edit(PyTorchJobs, namespace, 'job', record);
    await edit(Services, namespace, 'demo', { ...record, ...sync(false) });
    await expect(edit(Services, namespace, 'demo', sync(true))).rejects.toThrow('failed calling webhook');
    await env.client.delete(Services, metadata);
    await edit(Services, namespace, 'demo', { metadata: { finalizers: null } });
    expect(await env.client.get(Services, metadata)).toBeUndefined();
  });
});

describe('with trainer.kubeflow.org', () => {
  let webhook: Webhook;
  beforeAll(async () => {
    webhook = await env.startWebhook({
      args: ['--api-group=trainer.kubeflow.org'],
      rbac: { groups: [], trainJobs: true },
    });
  });
  afterAll(() => env.uninstall());

  const dryRun = (job: object) => env.client.create(TrainJob, job, { dryRun: true });
  const warningsOf = async (request: () => Promise<unknown>) => {
    env.warnings.length = 0;
    await request();
    return env.warnings.join('\n');
  };

  /** A suspended job, with the snapshot that the operator would have made. */
  async function storedJob(spec: object = {}) {
    const namespace = await env.createNamespace();
    const live = await env.client.create(TrainingRuntime, runtime({ namespace, name: 'torch' }));
    const { metadata } = await env.client.create(
      TrainJob,
      trainJob({ namespace, name: 'job' }, { suspend: true, ...spec }),
    );
    const owner = { apiVersion: TrainJob.apiVersion, kind: TrainJob.kind, name: 'job', uid: metadata.uid };
    await env.client.create(ConfigMaps, {
      metadata: { namespace, name: 'job-runtime-snapshot', ownerReferences: [owner] },
      data: { runtime: formatSnapshot(live) },
    });
    return { namespace, update: (spec: object) => edit(TrainJob, namespace, 'job', { spec }) };
  }

  test("it registers under Trainer's names, and for nothing else", async () =>
    expect([await names(Validating), await names(Mutating)]).toEqual([
      ['validator.trainer.kubeflow.org'],
      ['defaulter.trainer.kubeflow.org'],
    ]));

  test('a runtime of either kind is validated, unless its label says otherwise', async () => {
    const flux = { mlPolicy: { flux: {} } };
    const labels = { 'trainer.kubeflow.org/webhook-validation': 'disabled' };
    const namespace = await env.createNamespace();
    await expect(
      env.client.create(TrainingRuntime, runtime({ namespace, name: 'flux' }, flux)),
    ).rejects.toMatchObject(invalid('spec.mlPolicy.flux'));
    await expect(
      env.client.create(ClusterTrainingRuntime, runtime({ name: 'flux' }, flux)),
    ).rejects.toMatchObject(invalid('spec.mlPolicy.flux'));
    await env.client.create(ClusterTrainingRuntime, runtime({ name: 'flux', labels }, flux));
    await expect(
      dryRun(trainJob({ namespace, name: 'job' }, { runtimeRef: { name: 'flux' } })),
    ).rejects.toMatchObject(
      invalid('ClusterTrainingRuntime "flux" must be corrected first: spec.mlPolicy.flux'),
    );
  });

  test('a new job is checked against the live runtime', async () => {
    const namespace = await env.createNamespace();
    const job = (spec: object = {}) => dryRun(trainJob({ namespace, name: 'job' }, spec));
    await expect(job()).rejects.toMatchObject(invalid('there is no TrainingRuntime "torch"'));
    await expect(job({ runtimeRef: { name: '../a' } })).rejects.toMatchObject(
      invalid('there is no ClusterTrainingRuntime'),
    );
    await expect(job({ runtimeRef: 7 })).rejects.toMatchObject(invalid('spec.runtimeRef: must be an object'));

    const labels = { 'trainer.kubeflow.org/support': 'deprecated' };
    await env.client.create(TrainingRuntime, runtime({ namespace, name: 'torch', labels }));
    expect(await warningsOf(job)).toContain('TrainingRuntime "torch" is deprecated');
    await expect(job({ trainer: { env: [{ name: 'PET_NNODES' }] } })).rejects.toMatchObject(
      invalid('spec.trainer.env[0].name'),
    );
  });

  test('a job for Volcano needs its PriorityClass', async () => {
    const namespace = await env.createNamespace();
    const create = async (name: string) => {
      const replicatedJobs = [replicatedJob('node', 'trainer', { priorityClassName: name })];
      await env.client.create(
        TrainingRuntime,
        runtime({ namespace, name }, { podGroupPolicy: { volcano: {} } }, { replicatedJobs }),
      );
      return dryRun(trainJob({ namespace, name: 'job' }, { runtimeRef: { name, kind: 'TrainingRuntime' } }));
    };
    await create('system-node-critical');
    await expect(create('urgent')).rejects.toMatchObject(invalid('there is no PriorityClass "urgent"'));
  });

  test('an update is checked against the snapshot, with a warning if the runtime has changed or gone', async () => {
    const { namespace, update } = await storedJob();
    const patch = (manager: string, name: string) =>
      update({ runtimePatches: [podPatch({}, manager, name)] });
    expect(await warningsOf(() => patch('example.com/a', 'node'))).toBe('');

    const replicatedJobs = [replicatedJob('other', 'trainer')];
    await edit(TrainingRuntime, namespace, 'torch', runtime({ namespace }, {}, { replicatedJobs }));
    await expect(patch('example.com/b', 'other')).rejects.toMatchObject(
      invalid('has no replicated job "other"'),
    );
    expect(await warningsOf(() => patch('example.com/b', 'node'))).toContain(
      'has changed since the job copied it',
    );
    await patch('kueue.x-k8s.io/manager', 'other');

    await env.client.delete(TrainingRuntime, { namespace, name: 'torch' });
    expect(await warningsOf(() => update({ suspend: false }))).toContain('has been deleted');
    await update({ suspend: true });
    await env.client.delete(ConfigMaps, { namespace, name: 'job-runtime-snapshot' });
    expect(await warningsOf(() => update({ suspend: false }))).toContain('there is no TrainingRuntime');
  });

  test('each patch gets the time at which it last changed', async () => {
    const [first, second] = [podPatch({}, 'example.com/a'), podPatch({}, 'example.com/b')];
    const time = '2020-01-01T00:00:00Z';
    const { update } = await storedJob({ runtimePatches: [{ ...first, time }] });
    const timesAfter = async (...runtimePatches: object[]) =>
      (await update({ runtimePatches })).spec.runtimePatches.map((each) => each.time);
    const recent = expect.stringMatching(/^20(?!20)\d\d-.*:\d\dZ$/);
    expect(await timesAfter(first, second)).toEqual([time, recent]);
    expect(await timesAfter({ ...podPatch({ nodeSelector: { a: 'b' } }, 'example.com/a'), time })).toEqual([
      recent,
    ]);
  });

  test('while it is down, a job can be suspended and its record written, but it cannot be resumed', async () => {
    const { namespace, update } = await storedJob({ suspend: false, runtimePatches: [podPatch({})] });
    await webhook.stop();
    await edit(TrainJob, namespace, 'job', { metadata: { annotations: { 'muster/record': '{}' } } });
    await update({ suspend: true });
    await expect(update({ suspend: false })).rejects.toThrow('failed calling webhook');
  });
});

describe('with one API group, or without permissions', () => {
  afterEach(() => env.uninstall());

  test("kubeflow.org alone uses Kubeflow's names", async () => {
    await env.startWebhook({ args: ['--api-group=kubeflow.org'], rbac: { groups: ['kubeflow.org'] } });
    const namespace = await env.createNamespace();
    await expect(env.client.create(PyTorchJobs, job(PyTorchJob, namespace, ''))).rejects.toThrow(
      'validator.pytorchjob.training-operator.kubeflow.org',
    );
    expect([await names(Validating), await names(Mutating)]).toEqual([[TRAINING], []]);
    const [secret] = await env.client.list(Secrets);
    expect(secret?.metadata.name).toBe('training-operator-webhook-cert');
    expect(Object.keys(secret?.data ?? {})).toEqual(['ca.crt', 'tls.crt', 'tls.key']);
  });

  test('uniffle.apache.org alone, for one namespace, does not affect other namespaces', async () => {
    const [serves, other] = [await env.createNamespace(), await env.createNamespace()];
    const args = ['--api-group=uniffle.apache.org', `--namespace=${serves}`];
    await env.startWebhook({ args, rbac: { groups: ['uniffle.apache.org'] }, serves });
    expect(await names(Validating)).toEqual(['rss-webhook']);
    const guarded = await (await ServerPods.open(env, serves)).create();
    const free = await (await ServerPods.open(env, other)).create();
    await expect(env.client.delete(Pods, guarded.metadata)).rejects.toThrow('may hold data');
    expect(await env.client.delete(Pods, free.metadata)).toBe('deleted');
  });

  test('without its RBAC permissions it exits, and says which one is missing', async () => {
    const kubeconfig = await env.cluster.kubeconfigFor('nobody');
    const webhook = await startWebhook(env.cluster, { kubeconfig, waitForReady: false });
    expect(await webhook.exited).toMatchObject({ code: 1 });
    expect(webhook.logs()).toMatch(
      /^webhook-server: cannot start: .*cannot get resource "\w+webhookconfigurations"/m,
    );
  });
});
