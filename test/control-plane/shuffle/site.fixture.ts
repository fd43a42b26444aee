import { afterAll, beforeAll, expect, jest } from '@jest/globals';
import { crdsYaml, RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps, connect, Events, Namespaces, Pods } from '@muster/kube-client';
import {
  eventually,
  installCrds,
  startControlPlane,
  startOperator,
  startWebhook,
} from '@muster/local-cluster';
import { shuffleRules } from '@muster/rss-controller';
import { confText } from '@muster/uniffle-stand-in';
import { Kubelet } from './kubelet.fixture.ts';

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

/** One shuffle service, `demo`, in a namespace of its own. */
class Service {
  constructor(client, namespace, directory) {
    Object.assign(this, { client, namespace, kubelet: new Kubelet(client, namespace, directory) });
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
    return this.kubelet.running(`${SET}-${ordinal}`)[0];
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
  /** The ordinals of the servers that have gone, in order. */
  get gone() {
    return this.kubelet.gone.map(({ name }) => Number(name.slice(SET.length + 1)));
  }
  get casualties() {
    return this.kubelet.gone.filter(({ applications }) => applications.length > 0).map(({ name }) => name);
  }

  /** Waits until the status gives this reason, and resolves to that status. */
  says(pattern) {
    return eventually(async () => {
      const { status } = await this.read();
      expect(status?.reason ?? '').toMatch(pattern);
      return status;
    });
  }
  /** Waits until the last spec has been carried out in full. It reads only what every CRD keeps. */
  settled() {
    return eventually(async () => {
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
    });
  }
  event(reason) {
    return eventually(async () => {
      const events = await this.client.list(Events, {
        namespace: this.namespace,
        fieldSelector: `reason=${reason},involvedObject.name=demo`,
      });
      expect(events).not.toEqual([]);
      return events[0];
    });
  }
  vanished() {
    return eventually(async () => expect([await this.read(), await this.pods()]).toEqual([undefined, []]));
  }
}

/** A control plane with the real StatefulSet controller. Its operators have only the role that we ship. */
export class Site {
  #services = [];
  #processes = [];

  constructor({ crds = undefined, webhook = true, operator = true } = {}) {
    jest.setTimeout(240_000);
    beforeAll(async () => {
      this.cluster = await startControlPlane();
      this.client = connect({ kubeconfig: this.cluster.kubeconfig });
      // Uniffle's own CRD is too large for a client-side apply.
      const kubectl = (args, options) =>
        this.cluster.kubectl(args[0] === 'apply' ? [...args, '--server-side'] : args, options);
      await installCrds({ kubectl }, crds ?? crdsYaml([RemoteShuffleService]));
      const role = {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRole',
        metadata: { name: 'rss' },
        rules: shuffleRules,
      };
      await this.cluster.kubectl(['apply', '-f', '-'], { input: JSON.stringify(role) });
      await this.cluster.kubectl(['create', 'clusterrolebinding', 'rss', '--clusterrole=rss', '--user=rss']);
      this.kubeconfig = await this.cluster.kubeconfigFor('rss');
      if (webhook) this.#processes.push(await startWebhook(this.cluster));
      if (operator) this.operator = await this.operate();
    }, 600_000);

    afterAll(async () => {
      await Promise.all(this.#processes.map((process) => process.kill()));
      await Promise.all(this.#services.map(({ kubelet }) => kubelet.stop()));
      this.client?.close();
      await this.cluster?.stop();
      expect(this.#services.flatMap(({ kubelet }) => kubelet.errors)).toEqual([]);
      expect(this.#processes.map((process) => process.logs()).join('')).not.toMatch(
        /cannot \w+ resource|TypeError/,
      );
    });
  }

  async operate(args = []) {
    const operator = await startOperator({ kubeconfig: this.kubeconfig }, { app: 'rss-operator', args });
    this.#processes.push(operator);
    return operator;
  }

  async namespace() {
    const { metadata } = await this.client.create(Namespaces, { metadata: { generateName: 'shuffle-' } });
    const service = new Service(this.client, metadata.name, this.cluster.directory);
    this.#services.push(service);
    await service.kubelet.start();
    return service;
  }

  /** A service whose servers are all ready. */
  async running(server, metadata, service = undefined) {
    service ??= await this.namespace();
    await service.configure();
    await service.create(server, metadata);
    await service.settled();
    return service;
  }
}
