import { expect } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps, Events, hasStatus, Pods } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { confText } from '@muster/uniffle-stand-in';

export const SET = 'rss-shuffle-server-demo';

export const configuration = {
  'coordinator.conf': confText({ 'rss.coordinator.exclude.nodes.check.interval.ms': 100 }),
  'server.conf': confText({
    'rss.server.heartbeat.delay': 50,
    'rss.server.heartbeat.interval': 300,
    'rss.server.app.expired.withoutHeartbeat': 1000,
  }),
  'log4j2.xml': '<Configuration/>',
};

/** One RemoteShuffleService, `demo`, in a namespace of its own. */
export class TestService {
  constructor(client, namespace, runtime) {
    Object.assign(this, { client, namespace, runtime });
  }

  get(resource, name) {
    return this.client.get(resource, { namespace: this.namespace, name });
  }
  patch(resource, name, body, options) {
    return this.client.patch(resource, { namespace: this.namespace, name }, { type: 'merge', body }, options);
  }
  delete(resource, name, options) {
    return this.client.delete(resource, { namespace: this.namespace, name }, options);
  }
  /** Removes the RemoteShuffleService at once, with no drain. */
  async forceDelete() {
    await this.delete(RemoteShuffleService, 'demo');
    await this.patch(RemoteShuffleService, 'demo', { metadata: { finalizers: null } }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
  read() {
    return this.get(RemoteShuffleService, 'demo');
  }
  configure(data = configuration) {
    return this.client.create(ConfigMaps, { metadata: { namespace: this.namespace, name: 'conf' }, data });
  }
  create(server = {}, metadata = {}) {
    const role = { image: 'uniffle:v1', xmxSize: '1g', configDir: '/conf', hostNetwork: false };
    return this.client.create(RemoteShuffleService, {
      apiVersion: RemoteShuffleService.apiVersion,
      kind: RemoteShuffleService.kind,
      metadata: { namespace: this.namespace, name: 'demo', ...metadata },
      spec: {
        configMapName: 'conf',
        coordinator: { ...role, count: 1 },
        shuffleServer: { ...role, replicas: 2, upgradeStrategy: { type: 'FullUpgrade' }, ...server },
      },
    });
  }
  edit(shuffleServer, metadata = {}) {
    return this.patch(RemoteShuffleService, 'demo', { metadata, spec: { shuffleServer } });
  }
  annotate(ordinal, annotations) {
    return this.patch(Pods, `${SET}-${ordinal}`, { metadata: { annotations } });
  }
  server(ordinal) {
    return this.runtime.running(`${SET}-${ordinal}`)[0];
  }
  async pods() {
    return this.client.list(Pods, { namespace: this.namespace, labelSelector: `app=${SET}` });
  }
  async images() {
    return (await this.pods()).map(({ spec }) => spec.containers[0].image.split(':')[1]);
  }
  async excluded() {
    return (await this.get(ConfigMaps, 'rss-coordinator-demo')).data.exclude_nodes;
  }
  /** The ordinals of the shuffle servers that have been deleted, in order. */
  get deletedOrdinals() {
    return this.runtime.deletedServers.map(({ name }) => Number(name.slice(SET.length + 1)));
  }
  /** The names of the shuffle servers that were deleted while they held an application. */
  get deletedWithData() {
    return this.runtime.deletedServers
      .filter(({ applications }) => applications.length > 0)
      .map(({ name }) => name);
  }

  /** Waits until the status gives this reason, and resolves to that status. */
  waitForReason(pattern) {
    return eventually(`the status of ${this.namespace}/demo to give the reason ${pattern}`, async () => {
      const { status } = await this.read();
      expect(status?.reason ?? '').toMatch(pattern);
      return status;
    });
  }
  /**
   * Waits until no upgrade or drain is pending. It reads only fields that Uniffle's CRD keeps too. The time limit is
   * there to catch a hang, and an upgrade is many drains in turn, so it starts again whenever a server is deleted.
   */
  async waitUntilSettled() {
    const deleted = this.deletedOrdinals.length;
    const settled = await eventually(
      `${this.namespace}/demo to be Running with no upgrade or drain`,
      async () => {
        if (this.deletedOrdinals.length > deleted) return undefined;
        const { metadata, spec, status } = await this.read();
        const { upgrade, drains } = JSON.parse(metadata.annotations['muster/record']);
        expect([spec.shuffleServer.sync, upgrade, drains, status.phase, status.reason]).toEqual([
          false,
          undefined,
          [],
          'Running',
          undefined,
        ]);
        return status;
      },
    );
    return settled ?? this.waitUntilSettled();
  }
  event(reason) {
    return eventually(`a ${reason} event on ${this.namespace}/demo`, async () => {
      const events = await this.client.list(Events, {
        namespace: this.namespace,
        fieldSelector: `reason=${reason},involvedObject.name=demo`,
      });
      expect(events).not.toEqual([]);
      return events[0];
    });
  }
  waitUntilDeleted() {
    return eventually(`${this.namespace}/demo and its shuffle servers to be deleted`, async () =>
      expect([await this.read(), await this.pods()]).toEqual([undefined, []]),
    );
  }
}
