import { ConfigMaps, defineResource } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { combine, normal, warning } from '../reconcile/actions.ts';
import {
  createChild,
  deleteChild,
  deleteChildren,
  managedSource,
  ownerOf,
  planChild,
  reconcileChild,
  reconcileChildren,
} from '../index.ts';

const Apps = defineResource('example.com/v1', 'App', 'apps');
const owner = ownerOf(Apps, { metadata: { namespace: 'ml', name: 'web', uid: 'u1', resourceVersion: '1' } });
const otherOwner = controllerReference({ ...owner, name: 'other', uid: 'u2' });
const LABELS = { 'example.com/managed': 'true' };
const TERMINATING = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const configMaps = managedSource(ConfigMaps, LABELS);

const wanted = (name = 'conf') => ({ metadata: { name }, data: { mode: 'fast' } });
const target = (name = 'conf') => ({ namespace: 'ml', name, uid: `uid-${name}` });

function stored(metadata = {}, data = { mode: 'fast' }) {
  const { name = 'conf' } = metadata;
  const ownerReferences = [controllerReference(owner)];
  const whole = { ...target(name), resourceVersion: '1', labels: LABELS, ownerReferences, ...metadata };
  return configMaps.trim({ metadata: whole, data }, undefined);
}

const observe = (...objects) => ({
  find: (_, name) => objects.find(({ metadata }) => metadata.name === name),
  children: () => objects,
});
const reconcile = (current, options) =>
  reconcileChild(owner, observe(...(current ? [current] : [])), configMaps, wanted(), options);
const writes = ({ actions }) =>
  actions.map((each) => `${each.verb} ${(each.target ?? each.object.metadata).name}`);

describe('managedSource', () => {
  test('watches by its labels, and caches them with the fields that it is told to keep', () => {
    const source = managedSource(ConfigMaps, LABELS, ({ immutable }) => ({ immutable }));
    const metadata = { ...target(), resourceVersion: '1', labels: { ...LABELS, team: 'a' } };
    expect(source.labelSelector).toBe('example.com/managed=true');
    expect(source.trim({ metadata, immutable: true, data: { a: '1' } })).toEqual({
      metadata: { ...metadata, labels: LABELS },
      immutable: true,
    });
  });

  test('refuses to watch a whole kind', () => {
    expect(() => managedSource(ConfigMaps, {})).toThrow('needs at least one label');
  });
});

describe('a missing child', () => {
  test("is created in the owner's namespace, with the owner reference and the watch's labels", () => {
    const manifest = {
      ...wanted(),
      metadata: { name: 'conf', labels: { team: 'a' }, annotations: { b: 'c' } },
    };
    expect(reconcileChild(owner, observe(), configMaps, manifest)).toEqual({
      state: 'absent',
      actions: [
        {
          verb: 'create',
          resource: ConfigMaps,
          source: configMaps,
          object: {
            apiVersion: 'v1',
            kind: 'ConfigMap',
            metadata: {
              namespace: 'ml',
              name: 'conf',
              labels: { team: 'a', ...LABELS },
              annotations: { b: 'c' },
              ownerReferences: [controllerReference(owner)],
            },
            data: { mode: 'fast' },
          },
          onSuccess: [normal('SuccessfulCreateConfigMap', 'Created ConfigMap conf')],
          onFailure: [warning('FailedCreateConfigMap', 'Could not create ConfigMap conf')],
        },
      ],
    });
  });

  test('is not created while mayCreate is false', () => {
    expect(reconcile(undefined, { mayCreate: false })).toEqual({ state: 'absent', actions: [] });
  });

  test("is created with the caller's action and events", () => {
    const create = (object) => ({ ...createChild(ConfigMaps, object), onFailure: [] });
    const onCreated = (name) => [normal('Made', name)];
    expect(reconcile(undefined, { create, onCreated }).actions).toMatchObject([
      { object: { metadata: { labels: LABELS } }, onSuccess: [normal('Made', 'conf')], onFailure: [] },
    ]);
  });

  test('needs no source when the planner has looked it up itself', () => {
    const [action] = planChild(owner, ConfigMaps, undefined, wanted()).actions;
    expect(action).toMatchObject({ verb: 'create', resource: ConfigMaps });
    expect(action).not.toHaveProperty('source');
  });
});

describe('an owned child', () => {
  test('needs no write when it has the stated fields', () => {
    const child = stored({}, { mode: 'fast', added: 'by someone else' });
    expect(reconcile(child)).toEqual({ state: 'owned', owned: child, actions: [] });
  });

  test('gets a merge patch when a stated field differs', () => {
    expect(reconcile(stored({}, { mode: 'slow' })).actions).toEqual([
      {
        verb: 'patch',
        resource: ConfigMaps,
        source: configMaps,
        target: target(),
        type: 'merge',
        body: { data: { mode: 'fast' } },
        onFailure: [warning('FailedUpdateConfigMap', 'Could not update ConfigMap conf')],
      },
    ]);
  });

  test("gets the watch's labels in the same patch as its changes", () => {
    const diff = () => ({ metadata: { labels: { team: 'a' } }, data: { old: null } });
    expect(reconcile(stored({ labels: {} }), { diff }).actions.map(({ body }) => body)).toEqual([
      { metadata: { labels: { team: 'a', ...LABELS } }, data: { old: null } },
    ]);
  });

  test('is only labelled when update is false', () => {
    const { actions } = reconcile(stored({ labels: {} }, { mode: 'slow' }), { update: false });
    expect(actions.map(({ body }) => body)).toEqual([{ metadata: { labels: LABELS } }]);
  });

  test("is labelled before the caller's own update", () => {
    const update = (child) => deleteChild(configMaps, child);
    expect(writes(reconcile(stored({ labels: {} }), { update }))).toEqual(['patch conf', 'delete conf']);
  });
});

describe("another object with the child's name", () => {
  const permissive = { mayAdopt: () => true, mayBorrow: () => true };

  test('is left alone and reported by default', () => {
    const result = reconcile(stored({ ownerReferences: [] }));
    expect(result).toMatchObject({ state: 'taken', actions: [], blocked: true });
    expect(combine(result).events).toMatchObject([{ type: 'Warning', reason: 'ErrResourceExists' }]);
  });

  test('is adopted if it is an orphan that mayAdopt accepts, after a fresh read of the owner', () => {
    const result = reconcile(stored({ ownerReferences: [] }), permissive);
    expect(result.state).toBe('adopting');
    expect(result.actions).toMatchObject([
      { body: { metadata: { ownerReferences: [controllerReference(owner)] } }, recheckOwner: true },
    ]);
  });

  test('is never adopted or changed if another owner controls it', () => {
    const child = stored({ ownerReferences: [otherOwner], labels: {} }, { mode: 'slow' });
    expect(reconcile(child, { mayAdopt: () => true })).toMatchObject({ state: 'taken', actions: [] });
    expect(reconcile(child, permissive)).toEqual({ state: 'borrowed', actions: [] });
  });

  test.each([
    ['owned', {}],
    ['an orphan', { ownerReferences: [] }],
  ])('is waited for without a warning while it is being deleted, if it is %s', (_, metadata) => {
    const result = reconcile(stored({ ...TERMINATING, ...metadata }, { mode: 'slow' }), permissive);
    expect(result).toEqual({ state: 'taken', actions: [], blocked: true });
  });
});

describe('a set of children', () => {
  const manifests = ['a', 'b', 'c', 'd'].map(wanted);

  test('loses its surplus first, and then each child is reconciled', () => {
    const observed = observe(
      stored({ name: 'a' }),
      stored({ name: 'b' }, { mode: 'slow' }),
      stored({ name: 'z' }),
    );
    const plan = reconcileChildren(owner, observed, configMaps, manifests);
    expect(writes(plan)).toEqual(['delete z', 'patch b', 'create c', 'create d']);
    expect(plan.actions[0].onSuccess).toEqual([normal('SuccessfulDeleteConfigMap', 'Deleted ConfigMap z')]);
    expect(plan.actions[2].object.metadata.labels).toEqual(LABELS);
  });

  test.each([
    [2, ['create a', 'create b', 'patch d']],
    [0, ['patch d']],
    [-1, ['patch d']],
  ])('with a createLimit of %d, still has its existing children updated', (createLimit, expected) => {
    const observed = observe(stored({ name: 'd' }, { mode: 'slow' }));
    expect(writes(reconcileChildren(owner, observed, configMaps, manifests, { createLimit }))).toEqual(
      expected,
    );
  });

  test('reports all taken names in one event', () => {
    const observed = observe(
      ...['a', 'b', 'c'].map((name) => stored({ name, ownerReferences: [otherOwner] })),
    );
    const plan = reconcileChildren(owner, observed, configMaps, manifests);
    expect(writes(plan)).toEqual(['create d']);
    expect(plan.blocked).toBe(true);
    expect(plan.events).toMatchObject([{ message: expect.stringContaining('2 more') }]);
  });

  test("never has another owner's object deleted, or one that is already being deleted", () => {
    const observed = observe(
      stored({ name: 'own' }),
      stored({ name: 'foreign', ownerReferences: [otherOwner] }),
      stored({ name: 'orphan', ownerReferences: [] }),
      stored({ name: 'terminating', ...TERMINATING }),
    );
    expect(deleteChildren(owner, observed, configMaps, { onDeleted: () => [] })).toMatchObject([
      { verb: 'delete', target: target('own'), onSuccess: [] },
    ]);
  });
});
