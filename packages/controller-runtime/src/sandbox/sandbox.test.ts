import { describe, expect, test } from '@jest/globals';
import { ConfigMaps, defineResource, Nodes, Pods } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import {
  childSource,
  defineController,
  normal,
  ownerOf,
  relatedSource,
  targetOf,
  warning,
} from '../index.ts';
import { describeWrite, NeverSettlesError, Sandbox } from './index.ts';

const Apps = defineResource('example.com/v1', 'App', 'apps');
const whole = (object) => object;
const pods = childSource({ resource: Pods, labelSelector: 'app', trim: whole });
const created = { name: 'pods_created_total', help: '' };

const createPod = (app, name, spec = {}) => ({
  verb: 'create',
  resource: Pods,
  object: {
    metadata: {
      namespace: app.metadata.namespace,
      name,
      labels: { app: 'x' },
      ownerReferences: [controllerReference(ownerOf(Apps, app))],
    },
    spec,
  },
  onSuccess: [normal('Created', name), { counter: created }],
});
const deletePod = (pod, more = {}) => ({ verb: 'delete', resource: Pods, target: targetOf(pod), ...more });

/** Keeps one pod with the app's name, and counts the app's pods in its status. */
const onePod = (app, observed) => ({
  status: { value: { pods: observed.children(pods).length } },
  actions: observed.find(pods, app.metadata.name) ? [] : [createPod(app, app.metadata.name)],
});

function sandboxOf(plan, more = {}) {
  const owners = { resource: Apps, trim: whole };
  const sandbox = new Sandbox(defineController({ name: 'test', owners, watches: [pods], plan, ...more }));
  sandbox.put(Apps, { metadata: { name: 'a' } });
  return sandbox;
}

const described = (writes) => writes.map(describeWrite);

describe('settle', () => {
  test('reconciles until nothing is left to write, and reports each success once', () => {
    const sandbox = sandboxOf(onePod);
    expect(described(sandbox.settle())).toEqual(['status App a', 'create Pod a', 'status App a']);
    expect(sandbox.get(Apps, 'a').status).toEqual({ pods: 1 });
    expect([sandbox.events, sandbox.count(created)]).toEqual([[normal('Created', 'a')], 1]);
    expect(sandbox.settle()).toEqual([]);
  });

  test('covers every owner, or the one that is named', () => {
    const sandbox = sandboxOf(onePod);
    sandbox.put(Apps, { metadata: { namespace: 'other', name: 'b' } });
    sandbox.settle({ namespace: 'other', name: 'b' });
    expect(sandbox.names(Pods)).toEqual(['b']);
    sandbox.settle();
    expect(sandbox.names(Pods)).toEqual(['a', 'b']);
    expect(() => sandbox.plan()).toThrow('has 2 objects of kind App to reconcile; say which one by name');
  });

  test('names the last writes of a planner that never stops', () => {
    const sandbox = sandboxOf((app) => ({ actions: [createPod(app, 'p')] }));
    expect(() => sandbox.settle()).toThrow(NeverSettlesError);
    expect(() => sandbox.settle()).toThrow('the last were create Pod p (exists)');
  });
});

describe('a plan', () => {
  const everything = (app) => ({
    actions: [
      createPod(app, 'p'),
      deletePod({ metadata: { ...app.metadata, name: 'q' } }),
      createPod(app, 'r'),
    ],
    status: { value: { phase: 'Up' } },
    patch: { value: { metadata: { annotations: { a: 'b' } } } },
  });

  test('is carried out as the executor does it: patch, status, then actions in batches', () => {
    expect(described(sandboxOf(everything).reconcile())).toEqual([
      'patch App a',
      'status App a',
      'create Pod p',
      'create Pod r',
      'delete Pod q (gone)',
    ]);
  });

  test.each([0, 1, 2, 3])('can be cut off after %i writes', (maxWrites) => {
    const sandbox = sandboxOf(everything);
    const revision = sandbox.cluster.revision;
    expect(sandbox.execute(sandbox.plan(), { maxWrites })).toHaveLength(maxWrites);
    expect(sandbox.cluster.revision).toBe(revision + maxWrites);
  });

  test('may use the deprecated names', () => {
    const sandbox = sandboxOf((_app, observed, now) => ({
      standing: [warning('Stuck', String(observed.departed(pods).length))],
      wakeAt: now + 1,
    }));
    expect(sandbox.plan()).toMatchObject({ events: [warning('Stuck', '0')], requeueAt: sandbox.now + 1 });
  });

  test('cannot write a resource that the controller does not watch', () => {
    const sandbox = sandboxOf((app) => ({ actions: [{ ...createPod(app, 'p'), resource: ConfigMaps }] }));
    expect(() => sandbox.settle()).toThrow('must then be among its watches');
  });

  test('sends an event when it appears, and not while it stays, even across a restart', () => {
    const sandbox = sandboxOf((app) => ({ events: [warning('Stuck', app.spec?.why ?? 'first')] }));
    sandbox.reconcile();
    sandbox.reconcile();
    sandbox.restart();
    sandbox.reconcile();
    sandbox.edit(Apps, 'a', { spec: { why: 'second' } });
    sandbox.reconcile();
    expect(sandbox.events).toEqual([warning('Stuck', 'first'), warning('Stuck', 'second')]);
  });

  test('may release its owner by removing the finalizer', () => {
    const gone = { name: 'gone_total' };
    const plan = () => ({ patch: { value: { metadata: { finalizers: [] } } }, status: { value: {} } });
    const sandbox = sandboxOf(plan, { onGone: () => [{ counter: gone }] });
    sandbox.edit(Apps, 'a', { metadata: { finalizers: ['example.com/hold'] } });
    sandbox.delete(Apps, 'a');
    expect(described(sandbox.settle())).toEqual(['patch App a']);
    expect([sandbox.names(Apps), sandbox.count(gone)]).toEqual([[], 1]);
  });
});

describe('the planner', () => {
  test('sees an object outside its label selector only once a create has been refused', () => {
    const sandbox = sandboxOf((app, observed) => ({ actions: onePod(app, observed).actions }));
    sandbox.put(Pods, { metadata: { name: 'a' } });
    expect(described(sandbox.settle())).toEqual(['create Pod a (exists)']);
    expect(sandbox.events).toEqual([]);
  });

  test('sees it at once if the controller looks it up', () => {
    const sandbox = sandboxOf(onePod, { lookups: () => [{ source: pods, name: 'a' }] });
    sandbox.put(Pods, { metadata: { name: 'a' } });
    expect(sandbox.plan().actions).toEqual([]);
  });

  test('sees a deleted child once, and not at all after a restart', () => {
    const seen = [];
    const sandbox = sandboxOf((_app, observed) => (seen.push(observed.deleted(pods).length), {}));
    for (const name of ['p', 'q']) sandbox.put(Pods, createPod(sandbox.get(Apps, 'a'), name).object);
    sandbox.remove(Pods, 'p');
    sandbox.settle();
    sandbox.remove(Pods, 'q');
    sandbox.restart();
    sandbox.settle();
    expect(seen).toEqual([1, 0, 0]);
  });

  test('sees a pod on a node as terminating until it is deleted by force', () => {
    const sandbox = sandboxOf(() => ({}));
    const pod = sandbox.put(Pods, createPod(sandbox.get(Apps, 'a'), 'p', { nodeName: 'n' }).object);
    sandbox.execute({ actions: [deletePod(pod)] });
    expect(sandbox.observe().children(pods)).toMatchObject([
      { metadata: { deletionGracePeriodSeconds: 30 } },
    ]);
    sandbox.execute({ actions: [deletePod(pod, { force: true })] });
    expect(sandbox.observe().children(pods)).toEqual([]);
  });

  test('sees related objects and the state of their watch', () => {
    const mapToOwners = ({ metadata }) => [{ kind: 'App', namespace: 'default', name: metadata.labels.app }];
    const nodes = relatedSource({ resource: Nodes, trim: whole, mapToOwners });
    const sandbox = sandboxOf(() => ({}), { watches: [nodes] });
    for (const app of ['a', 'b']) sandbox.put(Nodes, { metadata: { name: `of-${app}`, labels: { app } } });
    sandbox.setWatchState(nodes, { kind: 'syncing' });
    const observed = sandbox.observe();
    expect(observed.related(nodes)).toMatchObject([{ metadata: { name: 'of-a' } }]);
    expect([observed.find(nodes, 'of-b')?.kind, observed.watchState(nodes)]).toEqual([
      'Node',
      { kind: 'syncing' },
    ]);
  });

  test('does not see a kind of the same name in another group', () => {
    const sandbox = sandboxOf(onePod);
    sandbox.put(defineResource('other.example/v1', 'App', 'apps'), { metadata: { name: 'b' } });
    sandbox.settle();
    expect(sandbox.names(Pods)).toEqual(['a']);
  });

  test('gets a poll result only while it asks for the same poll', () => {
    const probe = { read: async () => 0 };
    const sandbox = sandboxOf((app) => ({ polls: [{ key: 'k', probe, target: app.spec, everyMs: 1 }] }));
    expect(() => sandbox.setPollResult('k', 7)).toThrow('No plan has asked for the poll k');
    sandbox.reconcile();
    sandbox.setPollResult('k', 7);
    sandbox.reconcile();
    expect(sandbox.observe().pollResult(probe, 'k')).toMatchObject({ value: 7, endedAt: sandbox.now });
    sandbox.edit(Apps, 'a', { spec: { port: 1 } });
    sandbox.reconcile();
    expect(sandbox.observe().pollResult(probe, 'k')).toBeUndefined();
  });
});

test('advance reconciles at each requeueAt and at no other time', () => {
  const times = [];
  const sandbox = sandboxOf((_app, _observed, now) => (times.push(now - start), { requeueAt: now + 400 }));
  const start = sandbox.now;
  sandbox.settle();
  sandbox.advance(1000);
  expect([times, sandbox.now - start]).toEqual([[0, 400, 800], 1000]);
});

test('an error in trim is thrown rather than logged', () => {
  const owners = { resource: Apps, trim: (app) => app.spec.missing };
  expect(() => sandboxOf(onePod, { owners })).toThrow(TypeError);
});
