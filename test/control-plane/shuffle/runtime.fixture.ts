import { randomInt } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type PodRuntime, runningStatus, waitingStatus } from '@muster/fake-kubelet';
import { ConfigMaps } from '@muster/kube-client';
import { startCoordinator, startServer } from '@muster/uniffle-stand-in';

/** Long enough ago for any `minReadySeconds`. */
const READY_SINCE = '2020-01-01T00:00:00Z';

/**
 * Runs each Uniffle pod of one namespace as a stand-in on a loopback address. An image's tag says how it behaves:
 * `unpullable` never starts, and `dead` starts but never listens.
 */
export class UniffleRuntime implements PodRuntime {
  /** Every shuffle server pod that has been deleted, with the applications that it held at that moment. */
  deletedServers = [];
  /** By pod uid. */
  #containers = new Map();
  /** Other test files run stand-ins on the same ports at the same time, so each namespace takes a random /24. */
  #subnet = `127.${randomInt(1, 255)}.${randomInt(256)}`;
  #addresses = 0;

  constructor(client, directory) {
    Object.assign(this, { client, directory });
  }

  /** The running stand-ins of the pods whose names start with `prefix`. */
  running(prefix) {
    return [...this.#containers.values()]
      .filter(({ pod, process }) => process && pod.metadata.name.startsWith(prefix))
      .map(({ process }) => process);
  }

  async start(pod) {
    const [{ name, image }] = pod.spec.containers;
    const tag = image.split(':')[1];
    const ip = `${this.#subnet}.${++this.#addresses}`;
    const container = { pod, ip };
    const details = { at: Date.now(), podIP: ip };
    this.#containers.set(pod.metadata.uid, container);

    const { root, files } = await this.#mountVolumes(pod);
    if (tag === 'unpullable')
      return waitingStatus(pod, { reason: 'ImagePullBackOff', message: `cannot pull ${image}` }, details);
    const resolve = async (host) =>
      [...this.#containers.values()].find((each) => `${each.pod.metadata.labels.app}-headless` === host)?.ip;
    if (name === 'rss-coordinator')
      container.process = await startCoordinator({ ip, root, conf: files['coordinator.conf'] });
    else if (tag !== 'dead')
      container.process = await startServer({ ip, resolve, conf: files['server.conf'] });
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: READY_SINCE }];
    return { ...runningStatus(pod, details), conditions };
  }

  /**
   * A kubelet refreshes a mounted ConfigMap at once when the pod changes, and otherwise only after a minute or so. Here
   * it is never refreshed otherwise, so an operator that forgets to annotate its coordinators fails the tests.
   */
  async update(pod) {
    const container = this.#containers.get(pod.metadata.uid);
    if (JSON.stringify(pod.metadata.annotations) === JSON.stringify(container.pod.metadata.annotations))
      return;
    container.pod = pod;
    await this.#mountVolumes(pod);
  }

  async stop({ metadata: { uid, name } }) {
    const { process } = this.#containers.get(uid);
    if (name.includes('shuffle-server'))
      this.deletedServers.push({ name, applications: (await process?.applications()) ?? [] });
    this.#containers.delete(uid);
    await process?.stop();
  }

  async stopAll() {
    await Promise.all([...this.#containers.values()].map(({ process }) => process?.stop()));
  }

  async #mountVolumes({ metadata: { namespace, uid }, spec }) {
    const root = join(this.directory, uid);
    const files = {};
    for (const { name, mountPath } of spec.containers[0].volumeMounts) {
      const source = spec.volumes.find((volume) => volume.name === name).configMap;
      const map = source && (await this.client.get(ConfigMaps, { namespace, name: source.name }));
      mkdirSync(join(root, mountPath), { recursive: true });
      for (const [key, text] of Object.entries(map?.data ?? {}))
        writeFileSync(join(root, mountPath, key), (files[key] = text));
    }
    return { root, files };
  }
}
