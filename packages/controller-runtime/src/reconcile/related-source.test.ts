import { describe, expect, test } from '@jest/globals';
import { ApiError, ConfigMaps, defineResource, Nodes, Pods } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import {
  childSource,
  defineController,
  keepWhole,
  ownerSource,
  relatedSource,
  trimMetadata,
} from '../index.ts';
import { startRuntime } from '../program/running.fixture.ts';

const named = (name, more = {}) => ({ metadata: { namespace: 'n', name }, ...more });
const node = (name, spec = {}) => ({ metadata: { name }, spec });
const names = (objects) => objects.map(({ metadata }) => metadata.name);

/** A controller that writes nothing, and notes what `look` returns on each reconcile. */
function watching(resource, source, look) {
  const seen = [];
  const plan = (owner, observed) => (seen.push([owner.metadata.name, look(observed, owner)]), {});
  const controller = defineController({
    name: resource.plural,
    owners: ownerSource(resource),
    watches: [source],
    plan,
  });
  return { controller, seen };
}

describe('a source that maps its objects to owners', () => {
  const podsByNode = relatedSource({
    resource: Pods,
    trim: ({ metadata, spec }) => ({ metadata: trimMetadata(metadata), node: spec.nodeName }),
    mapToOwners: (pod) => [{ apiVersion: 'v1', kind: 'Node', name: pod.node }],
  });

  async function start() {
    const { controller, seen } = watching(Nodes, podsByNode, (observed) =>
      names(observed.related(podsByNode)),
    );
    const env = await startRuntime([controller], ({ cluster }) => {
      for (const name of ['a', 'b', 'c']) cluster.put(Nodes, node(name));
      cluster.put(Pods, named('p', { spec: { nodeName: 'a' } }));
    });
    const patch = (body) => env.cluster.patch(Pods, { namespace: 'n', name: 'p' }, { type: 'merge', body });
    return { env, seen, patch };
  }

  test('shows a cluster-scoped owner the namespaced objects that map to it', async () => {
    const { seen } = await start();
    expect(Object.fromEntries(seen)).toEqual({ a: ['p'], b: [], c: [] });
  });

  test('reconciles the owner that an object leaves and the one that it comes to, and no other', async () => {
    const { env, seen, patch } = await start();
    seen.length = 0;
    patch({ spec: { nodeName: 'b' } });
    await env.clock.advance(10);
    expect(seen.toSorted()).toEqual([
      ['a', []],
      ['b', ['p']],
    ]);
  });

  test('reconciles the owner of an object that is deleted', async () => {
    const { env, seen } = await start();
    seen.length = 0;
    env.cluster.remove(Pods, { namespace: 'n', name: 'p' });
    await env.clock.advance(10);
    expect(seen).toEqual([['a', []]]);
  });

  test('reconciles nobody for a change to a field that is not cached', async () => {
    const { env, seen, patch } = await start();
    seen.length = 0;
    patch({ metadata: { annotations: { touched: 'yes' } } });
    await env.clock.advance(10);
    expect(seen).toEqual([]);
  });
});

describe('an object that a planner reads by name', () => {
  const nodes = relatedSource({ resource: Nodes, trim: keepWhole });

  test('reconciles its readers when it appears, changes and goes, for as long as they read it', async () => {
    const look = (observed, owner) => observed.find(nodes, owner.data.node)?.spec.podCIDR;
    const { controller, seen } = watching(ConfigMaps, nodes, look);
    const { cluster, clock } = await startRuntime([controller], ({ cluster }) => {
      cluster.put(ConfigMaps, named('reader', { data: { node: 'a' } }));
      cluster.put(ConfigMaps, named('other', { data: { node: 'b' } }));
    });
    seen.length = 0;
    const merge = (resource, name, body) => cluster.patch(resource, name, { type: 'merge', body });
    for (const step of [
      () => cluster.put(Nodes, node('a', { podCIDR: 'first' })),
      () => merge(Nodes, { name: 'a' }, { spec: { podCIDR: 'second' } }),
      () => cluster.remove(Nodes, { name: 'a' }),
      () => merge(ConfigMaps, { namespace: 'n', name: 'reader' }, { data: { node: 'c' } }),
      () => cluster.put(Nodes, node('a', { podCIDR: 'no longer read' })),
    ]) {
      step();
      await clock.advance(10);
    }
    expect(seen).toEqual(['first', 'second', undefined, undefined].map((value) => ['reader', value]));
  });
});

describe('an on-demand source', () => {
  const nodes = relatedSource({ resource: Nodes, trim: keepWhole, onDemand: true });
  const look = (observed, { data }) => data && [observed.watchState(nodes), !!observed.find(nodes, 'a')];

  test('costs no request until a planner reads it, and then reconciles that owner once it is synced', async () => {
    const { controller, seen } = watching(ConfigMaps, nodes, look);
    const env = await startRuntime([controller], ({ cluster }) => {
      cluster.put(Nodes, node('a'));
      cluster.put(ConfigMaps, named('indifferent'));
    });
    expect(env.requests.filter((line) => /^(list|watch) Node/.test(line))).toEqual([]);
    env.cluster.put(ConfigMaps, named('reader', { data: {} }));
    await env.clock.advance(10);
    expect(seen).toEqual([
      ['indifferent', undefined],
      ['reader', [{ kind: 'syncing' }, false]],
      ['reader', [{ kind: 'synced' }, true]],
    ]);
  });

  test('tells the planner of a missing permission, stops nothing, and recovers once it is granted', async () => {
    const { controller, seen } = watching(ConfigMaps, nodes, look);
    const env = await startRuntime([controller], (env) => {
      env.cluster.put(Nodes, node('a'));
      env.cluster.put(ConfigMaps, named('reader', { data: {} }));
      env.intercept = (line, send) => {
        if (line === 'list Node') throw new ApiError(403, 'Forbidden', 'User "op" cannot list nodes');
        return send();
      };
    });
    await env.clock.advance(60_000);
    const problem = expect.stringMatching(/^cannot list nodes .*grant "list" and "watch"/);
    expect([env.outcome, seen.length, seen.at(-1)[1]]).toEqual([
      undefined,
      2,
      [{ kind: 'failing', problem }, false],
    ]);

    env.intercept = (_, send) => send();
    await env.clock.advance(15_000);
    expect(seen.at(-1)[1]).toEqual([{ kind: 'synced' }, true]);
  });
});

describe('a source of children', () => {
  test('tells apart two owners whose kinds have one name in different groups', async () => {
    const [Ours, Theirs] = ['ours.example/v1', 'theirs.example/v1'].map((each) =>
      defineResource(each, 'Job', 'jobs'),
    );
    const pods = childSource({ resource: Pods, trim: keepWhole });
    const [ours, theirs] = [Ours, Theirs].map((each) =>
      watching(each, pods, (observed) => names(observed.children(pods))),
    );
    theirs.controller.name = 'theirs';
    const env = await startRuntime([ours.controller, theirs.controller], ({ cluster }) => {
      for (const resource of [Ours, Theirs]) cluster.put(resource, named('same'));
    });
    // The reference names an older version, and a uid that has gone: it is the group that must decide.
    const reference = controllerReference({
      apiVersion: 'theirs.example/v1beta1',
      kind: 'Job',
      name: 'same',
      uid: 'old',
    });
    env.cluster.put(Pods, { metadata: { namespace: 'n', name: 'p', ownerReferences: [reference] } });
    await env.clock.advance(10);
    expect(ours.seen).toEqual([['same', []]]);
    expect(theirs.seen.at(-1)).toEqual(['same', ['p']]);

    env.cluster.patch(
      Ours,
      { namespace: 'n', name: 'same' },
      { type: 'merge', body: { spec: { touched: true } } },
    );
    await env.clock.advance(10);
    expect(ours.seen).toEqual([
      ['same', []],
      ['same', []],
    ]);
  });

  test('finds the namespaced children of a cluster-scoped owner', async () => {
    const pods = childSource({ resource: Pods, trim: keepWhole, ownerScope: 'Cluster' });
    const { controller, seen } = watching(Nodes, pods, (observed) => names(observed.children(pods)));
    const env = await startRuntime([controller], ({ cluster }) => cluster.put(Nodes, node('a')));
    const { uid } = env.cluster.get(Nodes, { name: 'a' }).metadata;
    const reference = controllerReference({ apiVersion: 'v1', kind: 'Node', name: 'a', uid });
    env.cluster.put(Pods, { metadata: { namespace: 'n', name: 'p', ownerReferences: [reference] } });
    await env.clock.advance(10);
    expect(seen.at(-1)).toEqual(['a', ['p']]);
  });
});
