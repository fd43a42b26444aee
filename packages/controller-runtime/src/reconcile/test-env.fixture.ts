import { ApiError, ConfigMaps, Pods } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { ObjectCache } from '../cache/object-cache.ts';
import { ManualClock } from '../manual-clock.ts';
import { childSource } from './child-source.ts';
import { trimMetadata } from './trim.ts';
import { Reconciler } from './reconciler.ts';
import { WorkQueue } from './work-queue.ts';

const trim = ({ metadata, status }) => ({ metadata: trimMetadata(metadata, ['app']), status });
export const pods = childSource({ resource: Pods, trim });
const owners = { resource: ConfigMaps, trim };

export const podOf = (owner, name) => ({
  metadata: {
    namespace: 'n',
    name,
    labels: { app: 'x' },
    ownerReferences: [controllerReference({ apiVersion: 'v1', kind: 'ConfigMap', ...owner.metadata })],
  },
});

/**
 * A reconciler for ConfigMaps that own pods, on a server in memory whose faults and watch a test controls.
 * Only pods labelled `app` are watched.
 */
export class TestEnv {
  clock = new ManualClock();
  /** Such as `create a`. */
  requests = [];
  reports = [];
  warnings = [];
  reconciles = 0;
  /** While set, watch events wait for `catchUp`. */
  lagging = false;
  /** Runs in place of a request, and is handed the request itself. */
  fault = (_line, send) => send();
  objects = new Map();
  caches = new Map();
  #backlog = [];
  #version = 0;

  constructor(plan, more = {}) {
    const log = { warn: ({ err }) => this.warnings.push(err), error: ({ err }) => this.warnings.push(err) };
    for (const source of [owners, ...(more.watches ?? [pods])])
      this.caches.set(source, new ObjectCache(source, log));
    const controller = {
      name: 'test',
      owners,
      watches: [pods],
      plan: (...args) => (this.reconciles++, plan(...args)),
      ...more,
    };
    const queue = new WorkQueue({ clock: this.clock });
    const { signal } = new AbortController();
    const reconciler = new Reconciler({
      controller,
      queue,
      log,
      signal,
      client: this.#client(),
      clock: this.clock,
      cacheOf: (source) => this.caches.get(source),
      guard: () => undefined,
      recorder: { record: (_, note) => this.reports.push(note) },
      metrics: { count: ({ name }) => this.reports.push({ counter: name }) },
    });
    reconciler.start();
    void queue.run(2, (key) => reconciler.reconcile(key), signal);
  }

  owner(name = 'owner') {
    return this.put(ConfigMaps, { metadata: { namespace: 'n', name, labels: { app: 'x' } } });
  }
  put(resource, object) {
    const version = String(++this.#version);
    const stored = {
      ...object,
      metadata: { uid: `uid-${version}`, ...object.metadata, resourceVersion: version },
    };
    this.objects.set(object.metadata.name, stored);
    this.#watch(resource, stored.metadata.labels?.app ? 'put' : 'remove', stored);
    return stored;
  }
  remove(resource, name) {
    this.#watch(resource, 'remove', this.objects.get(name));
    this.objects.delete(name);
  }
  catchUp() {
    this.lagging = false;
    for (const deliver of this.#backlog.splice(0)) deliver();
    return this.clock.advance(0);
  }

  #watch(resource, method, object) {
    const deliver = () => this.caches.get(resource === Pods ? pods : owners)[method](object);
    if (this.lagging) this.#backlog.push(deliver);
    else deliver();
  }

  #client() {
    const request = async (line, send) => {
      this.requests.push(line);
      await Promise.resolve();
      return this.fault(line, send);
    };
    return {
      get: (_, { name }) => request(`get ${name}`, () => this.objects.get(name)),
      submit: (resource, object) =>
        request(`create ${object.metadata.name}`, () => {
          if (this.objects.has(object.metadata.name)) throw new ApiError(409, 'AlreadyExists', 'exists');
          return this.put(resource, object).metadata;
        }),
      patch: (resource, { name }, { body }, { subresource = 'patch' }) =>
        request(`${subresource} ${name}`, () => {
          const object = this.objects.get(name);
          const version = body[0]?.value ?? body.metadata.resourceVersion;
          if (version && version !== object.metadata.resourceVersion)
            throw new ApiError(409, 'Conflict', 'changed');
          const { annotations = object.metadata.annotations } = body.metadata ?? {};
          const status = body[1]?.value ?? object.status;
          return this.put(resource, { ...object, status, metadata: { ...object.metadata, annotations } });
        }),
      delete: (resource, { name }, { uid }) =>
        request(`delete ${name}`, () => {
          if (!this.objects.has(name)) return 'gone';
          if (this.objects.get(name).metadata.uid !== uid) throw new ApiError(409, 'Conflict', 'another uid');
          this.remove(resource, name);
          return 'deleted';
        }),
    };
  }
}
