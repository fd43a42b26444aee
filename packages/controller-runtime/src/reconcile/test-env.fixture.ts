import { ConfigMaps, Pods } from '@muster/kube-client';
import { controllerReference } from '@muster/labels';
import { ManualClock } from '../manual-clock.ts';
import { memoryClient, MemoryCluster } from '../sandbox/index.ts';
import { WatchCache } from '../sandbox/watch-caches.ts';
import { childSource } from './child-source.ts';
import { Reconciler } from './reconciler.ts';
import { trimMetadata } from './trim.ts';
import { WorkQueue } from './work-queue.ts';

const trim = ({ metadata, status }) => ({ metadata: trimMetadata(metadata, ['app']), status });
export const pods = childSource({ resource: Pods, labelSelector: 'app', trim });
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
 * A reconciler for ConfigMaps that own pods, on an in-memory cluster whose faults and watch a test controls.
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
  cluster = new MemoryCluster(this.clock);
  caches = new Map();
  #backlog = [];

  constructor(plan, more = {}) {
    const log = { warn: ({ err }) => this.warnings.push(err), error: ({ err }) => this.warnings.push(err) };
    for (const source of [owners, ...(more.watches ?? [pods])])
      this.caches.set(source, new WatchCache(source));
    this.cluster.subscribe((change) => (this.lagging ? this.#backlog.push(change) : this.#deliver(change)));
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
      client: memoryClient(this.cluster, (request, send) => this.#intercept(request, send)),
      clock: this.clock,
      cacheOf: (source) => this.caches.get(source),
      guard: () => undefined,
      recorder: { record: (_, event) => this.reports.push(event) },
      metrics: { count: ({ name }) => this.reports.push({ counter: name }) },
    });
    reconciler.start();
    void queue.run(2, (key) => reconciler.reconcile(key), signal);
  }

  /** Creates an owner, in place of any of that name. */
  owner(name = 'owner') {
    this.remove(ConfigMaps, name);
    return this.put(ConfigMaps, { metadata: { namespace: 'n', name } });
  }
  get(resource, name) {
    return this.cluster.get(resource, { namespace: 'n', name });
  }
  put(resource, object) {
    return this.cluster.put(resource, object);
  }
  /** Gives an object a new resourceVersion, and changes nothing else. */
  touch(resource, name) {
    return this.put(resource, this.get(resource, name));
  }
  remove(resource, name) {
    this.cluster.remove(resource, { namespace: 'n', name });
  }
  catchUp() {
    this.lagging = false;
    for (const change of this.#backlog.splice(0)) this.#deliver(change);
    return this.clock.advance(0);
  }

  #deliver(change) {
    for (const cache of this.caches.values()) cache.apply(change);
  }

  async #intercept({ verb, name, options }, send) {
    const line = `${options.subresource ?? verb} ${name}`;
    this.requests.push(line);
    await Promise.resolve();
    return this.fault(line, send);
  }
}
