import { expect, test } from '@jest/globals';
import { Configurations } from '@muster/admission-webhook';
import { ConfigMaps, Deployments, Pods, Secrets, StatefulSets } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { planRollback, planTakeover } from '@muster/takeover';
import { interruptedAtEveryWrite } from './interruptions.fixture.ts';
import { ShuffleServices } from './manifests.fixture.ts';
import { addMpiOperator, MPI_JOB, mpiChildren, MpiJobs, PRIVATE_KEY } from './mpi-operator.fixture.ts';
import { MPI_OPERATOR, MUSTER } from './runtime.fixture.ts';
import { JOB, Jobs, SERVICE, TakeoverEnv, USER } from './env.fixture.ts';

// Each test continues from the state that the one before it left.
const env = new TakeoverEnv();
const QUICKLY = { pollMs: 100, timeoutMs: 90_000 };
const SET = { namespace: 'team', name: 'rss-shuffle-server-s' };
const GO = { controller: 1, kubeflow: 2, webhook: 1 };
let uids, configurations, dryRun, serviceRecord;

async function replicasIn(namespace) {
  const all = await env.client.list(Deployments, { namespace });
  return Object.fromEntries(all.map(({ metadata, spec }) => [metadata.name, spec.replicas]));
}

async function readConfigurations() {
  const all = await Promise.all(Object.values(Configurations).map((each) => env.client.list(each)));
  return all.flat().map(({ metadata: { name, labels, ownerReferences }, webhooks }) => {
    return { name, labels, ownerReferences, webhooks };
  });
}

/** A Deployment's revision counts its rollouts. */
async function coordinatorRevisions() {
  const all = await env.client.list(Deployments, { namespace: 'team' });
  return all.map(({ metadata }) => Number(metadata.annotations['deployment.kubernetes.io/revision']));
}

const annotate = (resource, ref, annotations) => env.patch(resource, ref, { metadata: { annotations } });
const byUser = (writes) => writes.filter(({ user }) => user === USER);

test('a dry run lists the writes, the restarts and the flags that differ, and writes nothing', async () => {
  [uids, configurations] = [await env.uids(), await readConfigurations()];
  const written = env.audit.mark();
  const { code, out } = await env.command();
  dryRun = JSON.parse((await env.command(['--output=json'])).out);
  expect(byUser(written())).toEqual([]);

  expect(code).toBe(0);
  expect(out).toMatch(/Go training-operator +go\/kubeflow +2 -> 0/);
  expect(out).toMatch(
    /PyTorchJob team\/j\n +patch +PyTorchJob j +metadata.annotations.muster\/record\n +patch +PyTorchJob j +status/,
  );
  expect(out).toContain('RemoteShuffleService team/s: rss-coordinator-s-0, then rss-coordinator-s-1');
  expect(out).toContain(
    '--pytorch-init-container-image is alpine:3.10, but mirror/alpine in Deployment go/kubeflow',
  );
  expect(out).toContain('No training pod or shuffle server would restart');
});

test('it refuses before the first write', async () => {
  const { cluster } = env;
  await cluster.kubectl(['create', 'clusterrole', 'reads', '--verb=get,list', '--resource=*.*']);
  await cluster.kubectl(['create', 'clusterrolebinding', 'reads', '--clusterrole=reads', '--user=reader']);
  const reader = await cluster.kubeconfigFor('reader');
  await eventually(() => env.patch(Jobs, JOB, { spec: { runPolicy: { suspend: true } } }));
  const written = env.audit.mark();

  expect(await env.command([], reader)).toMatchObject({
    code: 2,
    out: expect.stringContaining('risk: PyTorchJob team/j: Muster would restart or stop j-'),
  });
  for (const [args, kubeconfig, words] of [
    [['--apply'], undefined, 'accept them with --force'],
    [['--apply', '--force'], reader, 'you may not create configmaps in muster-system'],
    [['--apply', '--force'], reader, 'patch statefulsets in team'],
    [['--rollback'], undefined, 'there is no takeover to roll back'],
    [['--apply', '--release=other'], undefined, 'found no release of Muster named other'],
    [['--apply', '--rollback'], undefined, "'--apply' cannot be used with option '--rollback'"],
  ])
    expect(await env.command(args, kubeconfig)).toMatchObject({
      code: 1,
      err: expect.stringContaining(words),
    });
  expect(byUser(written())).toEqual([]);
  await env.patch(Jobs, JOB, { spec: { runPolicy: { suspend: false } } });
});

test("Muster does not start while a Go program's pod terminates, and a rollback works from there", async () => {
  env.runtime.holdsGoPods = true;
  const takeover = await planTakeover(env.client);
  const stop = new AbortController();
  const onWait = (what) => /to be gone$/.test(what) && stop.abort(new Error(what));
  await expect(takeover.perform({ ...QUICKLY, onWait, signal: stop.signal })).rejects.toThrow();
  const { code, err } = await env.command(['--apply', '--timeout=0']);
  expect({ code, err }).toEqual({
    code: 3,
    err: expect.stringMatching(/timed out waiting for .* run this again/),
  });
  expect(Object.values(await replicasIn(MUSTER))).toEqual([0, 0, 0]);

  env.runtime.holdsGoPods = false;
  await (await planRollback(env.client)).perform(QUICKLY);
  expect(await replicasIn('go')).toEqual(GO);
  expect(await readConfigurations()).toEqual(configurations);
});

test('a takeover that is cut off at every write finishes, and Muster writes what the dry run listed', async () => {
  const written = env.audit.mark();
  const { outcome, cuts } = await interruptedAtEveryWrite(env.client, planTakeover);
  expect(cuts).toEqual(
    expect.arrayContaining([
      'Deployment kubeflow patch merge',
      'ValidatingWebhookConfiguration validator.training-operator.kubeflow.org delete',
      'Deployment muster-rss-operator patch merge',
      'ConfigMap muster-takeover done',
    ]),
  );
  expect(outcome).toEqual({ kept: 5, lost: [] });
  expect(await env.uids()).toEqual(uids);
  expect(await coordinatorRevisions()).toEqual([2, 2]);
  expect(Object.values(await replicasIn('go'))).toEqual([0, 0, 0]);

  const planned = dryRun.workloads
    .flatMap(({ writes }) => writes)
    .map(({ verb, kind, name }) => `${verb} ${kind.toLowerCase()}s ${name}`);
  await eventually("Muster's writes to equal those that the dry run listed", () => {
    const made = written()
      .filter(({ user, namespace }) => user.includes(`:${MUSTER}:`) && namespace === 'team')
      .filter(({ resource }) => resource !== 'events')
      .map(({ verb, resource, name }) => `${verb} ${resource} ${name}`);
    expect(new Set(made)).toEqual(new Set(planned));
  });
  expect(byUser(written()).filter(({ verb }) => verb === 'delete')).toMatchObject([
    { resource: 'validatingwebhookconfigurations' },
  ]);
  const removal = ['delete', '--namespace=team', `pod/${SET.name}-0`, '--dry-run=server'];
  await expect(env.cluster.kubectl(removal)).rejects.toThrow('muster/force-delete');
});

test('a rollback refuses to cancel a drain unless it is forced', async () => {
  await annotate(Pods, { ...SET, name: `${SET.name}-1` }, { 'muster/drain': 'true' });
  await eventually(async () => {
    const { code, out } = await env.command(['--rollback', '--dry-run']);
    expect({ code, out }).toEqual({
      code: 2,
      out: expect.stringContaining(`Muster is draining ${SET.name}-1`),
    });
  });
  expect((await env.command(['--rollback'])).err).toContain('accept them with --force');
  await annotate(Pods, { ...SET, name: `${SET.name}-1` }, { 'muster/drain': null });
  await eventually(async () => expect((await env.command(['--rollback', '--dry-run'])).code).toBe(0));
});

test("a server-side apply, such as Helm's, can set the replicas again without a conflict", async () => {
  const metadata = { namespace: MUSTER, name: 'muster-rss-operator' };
  const body = { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: 3 } };
  const applied = await env.client.patch(Deployments, metadata, { type: 'apply', body }, { dryRun: true });
  expect(applied.spec.replicas).toBe(3);
});

test('a rollback that is cut off at every write finishes', async () => {
  serviceRecord = (await env.client.get(ShuffleServices, SERVICE)).metadata.annotations['muster/record'];
  const written = env.audit.mark();
  const { outcome, cuts } = await interruptedAtEveryWrite(env.client, planRollback);
  expect(cuts).toEqual(
    expect.arrayContaining([
      'RemoteShuffleService s patch merge',
      'MutatingWebhookConfiguration rss-webhook replace',
      'Deployment rss-coordinator-s-0 patch merge',
      'Deployment controller patch merge',
    ]),
  );
  expect(outcome).toEqual({ kept: 5, lost: [] });
  expect(await env.uids()).toEqual(uids);
  expect(await replicasIn('go')).toEqual(GO);
  expect(await readConfigurations()).toEqual(configurations);
  await eventually(async () => expect(await coordinatorRevisions()).toEqual([3, 3]));
  expect(byUser(written()).filter(({ verb }) => verb === 'delete')).toEqual([]);
});

test('records from before the rollback do not mislead a second takeover', async () => {
  // The Go operators have since brought the job up again and added a server.
  const { uid } = (await env.client.get(Jobs, JOB)).metadata;
  const record = { version: 1, uid, revision: 3, replacements: 2, restarting: true };
  await annotate(Jobs, JOB, { 'muster/record': JSON.stringify(record) });
  await annotate(ShuffleServices, SERVICE, { 'muster/record': serviceRecord });
  await env.patch(ShuffleServices, SERVICE, { spec: { shuffleServer: { replicas: 3 } } });
  await env.patch(StatefulSets, SET, { spec: { replicas: 3 } });
  await eventually(async () => expect(Object.keys((uids = await env.uids()))).toHaveLength(6));

  const { code, out, err } = await env.command(['--apply']);
  expect({ code, err }).toMatchObject({ code: 0 });
  expect(out).toContain('Muster is in charge. Running pods with their uid unchanged: 6 of 6.');
  expect(await env.uids()).toEqual(uids);
  const kept = JSON.parse((await env.client.get(Jobs, JOB)).metadata.annotations['muster/record']);
  expect(kept).toMatchObject({ replacements: 2 });
  expect(kept).not.toHaveProperty('restarting');
  await eventually(async () => {
    const { status } = await env.client.get(ShuffleServices, SERVICE);
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
    expect(status.drains ?? []).toEqual([]);
  });
  expect((await env.client.get(StatefulSets, SET)).spec.replicas).toBe(3);
});

test('MPIJob v2beta1 is taken from mpi-operator and given back, while the rest of Muster runs on', async () => {
  await addMpiOperator(env);
  const podsOfMuster = async () =>
    (await env.client.list(Pods, { namespace: MUSTER })).map(({ metadata }) => metadata.uid);
  const stateOfOthers = () => env.client.get(ConfigMaps, { namespace: MUSTER, name: 'muster-takeover' });
  const read = () => Promise.all([podsOfMuster(), stateOfOthers(), readConfigurations()]);
  const [children, rest] = [await mpiChildren(env), await read()];

  const received = [];
  const spying = new Proxy(env.client, {
    get: (client, key) =>
      key === 'get'
        ? (...args) => client.get(...args).then((object) => (received.push(object), object))
        : client[key].bind(client),
  });
  expect((await planTakeover(spying)).report).toMatchObject({ part: 'mpi-operator', findings: [] });
  expect(received).toContainEqual(expect.objectContaining({ kind: 'Secret' }));
  expect(JSON.stringify(received)).not.toContain(PRIVATE_KEY);

  const only = 'mpi-operator';
  const taken = await interruptedAtEveryWrite(env.client, (client) => planTakeover(client, { only }));
  expect(taken.cuts).toContain('ConfigMap muster-takeover.mpi-operator await-lease');
  expect(taken.outcome).toEqual({ kept: 2, lost: [] });
  await eventually('Muster to run the job', async () => {
    const { status } = await env.client.get(MpiJobs, MPI_JOB);
    expect(status.conditions.at(-1)).toMatchObject({ type: 'Running', status: 'True' });
  });
  const listed = await env.client.list(Secrets, { ...MPI_JOB, metadataOnly: true });
  expect(listed.map((each) => Object.keys(each).sort())).toEqual([['apiVersion', 'kind', 'metadata']]);

  expect((await env.command(['--rollback'])).err).toContain(
    'choose with --only mpi-operator or --only others',
  );
  const given = await interruptedAtEveryWrite(env.client, (client) => planRollback(client, { only }));
  expect(given.outcome).toEqual({ kept: 2, lost: [] });
  expect(await replicasIn(MPI_OPERATOR)).toEqual({ chart: 1 });
  expect(await mpiChildren(env)).toEqual(children);
  expect(await read()).toEqual(rest);
});
