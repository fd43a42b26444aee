import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigMaps, hasStatus, Pods } from '@muster/kube-client';
import { startCoordinator, startServer } from '@muster/uniffle-stand-in';

let addresses = 0;
// Each test process has a range of its own.
const nextAddress = () =>
  `127.${1 + (process.pid % 250)}.${Math.floor(++addresses / 250)}.${1 + (addresses % 250)}`;

/**
 * Plays the kubelet for one namespace: each Uniffle pod becomes a stand-in on a loopback address. An image's tag says
 * how it behaves: `unpullable` never starts, and `dead` starts but never listens.
 */
export class Kubelet {
  /** By pod uid. */
  #containers = new Map();
  #work = Promise.resolve();
  #stop = new AbortController();
  /** Every server pod that has gone, with the applications that it held then. */
  gone = [];
  errors = [];

  constructor(client, namespace, directory) {
    Object.assign(this, { client, namespace, directory });
  }

  async start() {
    const { namespace } = this;
    const { signal } = this.#stop;
    let resourceVersion;
    for await (const page of this.client.pages(Pods, { namespace })) ({ resourceVersion } = page);
    void (async () => {
      for await (const { type, object } of this.client.watch(Pods, {
        namespace,
        resourceVersion,
        signal,
        timeoutSeconds: 3600,
      })) {
        if (type !== 'BOOKMARK')
          this.#work = this.#work
            .then(() => this.#sync(type, object))
            .catch((error) => this.errors.push(error));
      }
    })().catch((error) => signal.aborted || this.errors.push(error));
  }

  async stop() {
    this.#stop.abort();
    await this.#work;
    await Promise.all([...this.#containers.values()].map(({ process }) => process?.stop()));
  }

  /** The running stand-ins of the pods whose name starts like this. */
  running(prefix) {
    return [...this.#containers.values()]
      .filter(({ pod, process }) => process && pod.metadata.name.startsWith(prefix))
      .map(({ process }) => process);
  }

  async #sync(type, pod) {
    const { uid, name, annotations } = pod.metadata;
    const known = this.#containers.get(uid);
    if (type === 'DELETED') {
      if (name.includes('shuffle-server'))
        this.gone.push({ name, applications: (await known?.process?.applications()) ?? [] });
      this.#containers.delete(uid);
      await known?.process?.stop();
    } else if (!known) {
      await this.#run(pod);
    } else if (JSON.stringify(annotations) !== JSON.stringify(known.pod.metadata.annotations)) {
      // Files are refreshed only when the pod changes, so an operator that does not touch its coordinators waits for ever.
      known.pod = pod;
      await this.#mount(pod);
    }
  }

  async #mount({ metadata, spec }) {
    const root = join(this.directory, metadata.uid);
    const files = {};
    for (const { name, mountPath } of spec.containers[0].volumeMounts) {
      const source = spec.volumes.find((volume) => volume.name === name).configMap;
      const map =
        source && (await this.client.get(ConfigMaps, { namespace: this.namespace, name: source.name }));
      mkdirSync(join(root, mountPath), { recursive: true });
      for (const [key, text] of Object.entries(map?.data ?? {}))
        writeFileSync(join(root, mountPath, key), (files[key] = text));
    }
    return { root, files };
  }

  async #run(pod) {
    const [{ name, image }] = pod.spec.containers;
    const tag = image.split(':')[1];
    const container = { pod, ip: nextAddress() };
    const startedAt = new Date().toISOString().replace(/\.\d+/, '');
    this.#containers.set(pod.metadata.uid, container);

    const { root, files } = await this.#mount(pod);
    const { ip } = container;
    const resolve = async (host) =>
      [...this.#containers.values()].find((each) => `${each.pod.metadata.labels.app}-headless` === host)?.ip;
    if (name === 'rss-coordinator')
      container.process = await startCoordinator({ ip, root, conf: files['coordinator.conf'] });
    else if (tag !== 'unpullable' && tag !== 'dead')
      container.process = await startServer({ ip, resolve, conf: files['server.conf'] });

    const ready = tag !== 'unpullable';
    const state = ready
      ? { running: { startedAt } }
      : { waiting: { reason: 'ImagePullBackOff', message: `cannot pull ${image}` } };
    const status = {
      phase: ready ? 'Running' : 'Pending',
      podIP: ip,
      conditions: [
        { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: '2020-01-01T00:00:00Z' },
      ],
      containerStatuses: [{ name, image, imageID: '', ready, restartCount: 0, state }],
    };
    const body = { metadata: { uid: pod.metadata.uid }, status };
    await this.client
      .patch(Pods, pod.metadata, { type: 'merge', body }, { subresource: 'status' })
      .catch((error) => {
        if (!hasStatus(error, 404, 409, 422)) throw error;
      });
  }
}
