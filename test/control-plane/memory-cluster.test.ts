import { expect, test } from '@jest/globals';
import { systemClock } from '@muster/controller-runtime';
import { memoryClient, MemoryCluster } from '@muster/controller-runtime/sandbox';
import { JAXJob } from '@muster/crd-schema';
import { ApiError, ConfigMaps, Deployments, type KubeClient, Pods } from '@muster/kube-client';
import { useCluster } from './clusters/use-cluster.fixture.ts';

const env = useCluster();

/** Sends requests, and calls `see` with each answer that the two clusters must agree on. */
type Scenario = (client: KubeClient, see: (answer: unknown) => Promise<void>) => Promise<void>;

const OTHER_UID = '11111111-1111-4111-8111-111111111111';
const STATUS = { subresource: 'status' };
const at = (name: string, more = {}) => ({ namespace: env.namespace, name, ...more });
const merge = (body: object) => ({ type: 'merge', body }) as const;
const strategic = (body: object) => ({ type: 'strategic', body }) as const;
const podSpec = (more = {}) => ({ containers: [{ name: 'jax', image: 'a' }], ...more });
const lifetimeOf = (object) =>
  object && {
    isTerminating: object.metadata.deletionTimestamp !== undefined,
    grace: object.metadata.deletionGracePeriodSeconds,
    finalizers: object.metadata.finalizers,
  };

async function firstEvents(client: KubeClient, resource, options, count: number): Promise<string[]> {
  const events = [];
  for await (const { type, object } of client.watch(resource, { namespace: env.namespace, ...options }))
    if (object && events.push(`${type} ${object.metadata.name}`) === count) break;
  return events;
}

const SCENARIOS: Record<string, Scenario> = {
  async 'names, uids and resourceVersions'(client, see) {
    const ref = at('plain');
    const first = await client.create(ConfigMaps, { metadata: ref, data: { a: '1' } });
    await see(client.create(ConfigMaps, { metadata: ref }));
    const same = await client.patch(ConfigMaps, ref, merge({ data: { a: '1' }, metadata: { labels: {} } }));
    await see(same.metadata.resourceVersion === first.metadata.resourceVersion);
    await see((await client.patch(ConfigMaps, ref, merge({ data: { a: null, prototype: '2' } }))).data);
    await see(client.replace(ConfigMaps, first));
    await see(
      client.patch(ConfigMaps, ref, merge({ metadata: { resourceVersion: same.metadata.resourceVersion } })),
    );
    await see(client.patch(ConfigMaps, ref, merge({ metadata: { uid: OTHER_UID } })));
    await see(client.replace(ConfigMaps, { metadata: { ...ref, uid: OTHER_UID } }));
    await see(
      client.patch(ConfigMaps, ref, {
        type: 'json',
        body: [{ op: 'test', path: '/data/prototype', value: '' }],
      }),
    );
    await see(client.delete(ConfigMaps, ref, { uid: OTHER_UID }));
    await see(client.delete(ConfigMaps, ref, { uid: first.metadata.uid }));
    await see(client.delete(ConfigMaps, ref));
    await see(client.patch(ConfigMaps, ref, merge({})));
  },

  async 'server-side apply by two managers'(client, see) {
    const ref = at('applied');
    for (const [fieldManager, key] of ['a1', 'b2', 'a3', 'a3', 'b4']) {
      const body = { metadata: ref, data: { [key]: fieldManager } };
      await see(
        (await client.patch(ConfigMaps, ref, { type: 'apply', body, fieldManager, force: true })).data,
      );
    }
  },

  async 'status, generation and finalizers of a custom resource'(client, see) {
    const ref = at('job');
    const show = async (request) => {
      const job = await request;
      await see(job && { ...lifetimeOf(job), generation: job.metadata.generation, status: job.status });
    };
    const spec = { jaxReplicaSpecs: { Worker: { replicas: 1, template: { spec: podSpec() } } } };
    const status = { startTime: '2030-01-01T00:00:00Z' };
    const scaled = { jaxReplicaSpecs: { Worker: { replicas: 2 } } };
    await show(
      client.create(JAXJob, { metadata: { ...ref, finalizers: ['example.com/hold'] }, spec, status }),
    );
    await show(client.patch(JAXJob, ref, merge({ status, metadata: { labels: { a: 'b' } } })));
    await show(client.patch(JAXJob, ref, merge({ status, spec: scaled }), STATUS));
    await show(client.patch(JAXJob, ref, merge({ status: null, spec: scaled })));
    await see(client.patch(JAXJob, ref, strategic({})));
    await see(client.delete(JAXJob, ref));
    await show(client.get(JAXJob, ref));
    await client.patch(JAXJob, ref, merge({ metadata: { finalizers: null } }));
    await show(client.get(JAXJob, ref));
  },

  async 'the deletion of pods'(client, see) {
    const pods = {
      unbound: podSpec(),
      running: podSpec({ nodeName: 'n' }),
      ended: podSpec({ nodeName: 'n' }),
    };
    for (const [name, spec] of Object.entries(pods))
      await see((await client.create(Pods, { metadata: at(name), spec })).status.phase);
    const { resourceVersion } = (
      await client.patch(Pods, at('ended'), merge({ status: { phase: 'Failed' } }), STATUS)
    ).metadata;
    for (const name of Object.keys(pods)) {
      await client.delete(Pods, at(name));
      await see(lifetimeOf(await client.get(Pods, at(name))));
    }
    await client.delete(Pods, at('running'), { gracePeriodSeconds: 0 });
    await see(client.list(Pods, { namespace: env.namespace }));
    await see(firstEvents(client, Pods, { resourceVersion }, 7));
  },

  async 'strategic patches'(client, see) {
    const ref = at('web');
    const owner = (uid: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', name: uid, uid });
    const labels = { app: 'web' };
    const containers = ['a', 'b'].map((name) => ({ name, image: '1', env: [{ name: 'X', value: '1' }] }));
    await client.create(Deployments, {
      metadata: { ...ref, ownerReferences: [owner('a')] },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    });
    const inPod = (spec: object) => ({ spec: { template: { spec } } });
    for (const body of [
      { metadata: { ownerReferences: [owner('b')] } },
      { metadata: { ownerReferences: ['a', 'b'].map((uid) => ({ $patch: 'delete', uid })) } },
      inPod({ containers: [{ name: 'b', env: [{ name: 'X', value: '2' }] }] }),
      inPod({ containers: [{ name: 'a', $patch: 'delete' }] }),
      inPod({ $patch: 'replace', containers: [{ name: 'c', image: '2' }] }),
    ]) {
      const { metadata, spec } = await client.patch(Deployments, ref, strategic(body));
      await see({
        owners: metadata.ownerReferences?.map(({ uid }) => uid).sort(),
        containers: spec.template.spec.containers.map(({ name, image, env }) => ({ name, image, env })),
      });
    }
  },

  async 'selectors in lists and watches'(client, see) {
    const create = (name: string, labels: object) =>
      client.create(ConfigMaps, { metadata: at(name, { labels: { ...labels, set: 'x' } }) });
    const { resourceVersion } = (await create('a', {})).metadata;
    await create('b', { tier: 'web' });
    await create('c', { tier: 'db' });
    const names = async (selection: object) =>
      (await client.list(ConfigMaps, { namespace: env.namespace, ...selection })).map(
        ({ metadata }) => metadata.name,
      );
    for (const term of [
      'tier',
      '!tier',
      'tier==db',
      'tier!=db',
      'tier in (db, web)',
      'tier notin (db)',
      'tier in',
    ])
      await see(names({ labelSelector: `set=x,${term}` }));
    await see(names({ labelSelector: 'set', fieldSelector: 'metadata.name!=b' }));
    for (const [name, tier] of [
      ['a', 'web'],
      ['c', 'cache'],
      ['b', null],
    ])
      await client.patch(ConfigMaps, at(name), merge({ metadata: { labels: { tier } } }));
    await see(firstEvents(client, ConfigMaps, { resourceVersion, labelSelector: 'tier=web' }, 3));
  },
};

async function answersOf(client: KubeClient, scenario: Scenario): Promise<unknown[]> {
  const answers: unknown[] = [];
  await scenario(client, async (answer) => {
    try {
      answers.push(await answer);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      answers.push(`${error.status} ${error.reason}`);
    }
  });
  return answers;
}

test.each(Object.entries(SCENARIOS))(
  'the in-memory cluster agrees with an API server on %s',
  async (_, scenario) => {
    const real = await answersOf(env.client, scenario);
    expect(await answersOf(memoryClient(new MemoryCluster(systemClock)), scenario)).toEqual(real);
  },
);
