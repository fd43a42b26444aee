import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, defineResource, hasStatus, Pods } from '@muster/kube-client';
import { startOperator } from '@muster/local-cluster';

export const MUSTER = 'muster-system';

const Nodes = defineResource('v1', 'Node', 'nodes', 'Cluster');
const Bindings = defineResource('v1', 'Binding', 'bindings');
/** Past any `minReadySeconds`. */
const LONG_AGO = '2020-01-01T00:00:00Z';

/**
 * Plays the kubelet. Muster's pods become the real programs, with their accounts' rights. The Go programs' pods do nothing, but their webhook
 * listens only while it has a pod. Every other pod is just said to run.
 */
export class Node {
  /** Whatever should never have been seen. */
  faults = [];
  /** While set, a Go program's deleted pod stays terminating. */
  isSlowToKill = false;
  #running = new Map();
  #isStopped = false;
  #loop;
  #lastBeat = 0;

  constructor(cluster, goWebhook) {
    const client = connect({ kubeconfig: cluster.kubeconfig });
    Object.assign(this, { cluster, client, goWebhook });
    this.#loop = (async () => {
      await client.create(Nodes, { metadata: { name: 'node' } });
      while (!this.#isStopped) {
        await this.#sync().catch((error) => this.faults.push(error));
        await sleep(100);
      }
    })();
  }

  async stop() {
    this.#isStopped = true;
    await this.#loop;
    await Promise.all([...this.#running.values()].map(async (started) => (await started)?.()));
    this.client.close();
  }

  /** Kubernetes removes the pods of a Node that is missing or silent. */
  async #beat() {
    if (Date.now() - this.#lastBeat < 5000) return;
    this.#lastBeat = Date.now();
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
    const patch = { type: 'merge', body: { status: { conditions } } };
    await this.client.patch(Nodes, { name: 'node' }, patch, { subresource: 'status' });
  }

  async #sync() {
    await this.#beat();
    const pods = await this.client.list(Pods);
    const namesIn = (namespace) =>
      pods.filter(({ metadata }) => metadata.namespace === namespace).map(({ metadata }) => metadata.name);
    if (namesIn('go').length > 0 && namesIn(MUSTER).length > 0)
      this.faults.push(`${namesIn('go')} beside ${namesIn(MUSTER)}`);
    const coordinators = pods.filter(
      ({ metadata, status }) =>
        metadata.name.includes('coordinator') && status.podIP && !metadata.deletionTimestamp,
    );
    if (this.hadCoordinators && coordinators.length === 0) this.faults.push('no coordinator runs');
    this.hadCoordinators ||= coordinators.length === 2;

    await Promise.all(
      pods.map(async (pod) => {
        const { uid, namespace, deletionTimestamp } = pod.metadata;
        if (!deletionTimestamp) {
          if (!this.#running.has(uid))
            this.#running.set(
              uid,
              this.#start(pod).catch((error) => void this.faults.push(error)),
            );
        } else if (!(namespace === 'go' && this.isSlowToKill)) {
          await (
            await this.#running.get(uid)
          )?.();
          this.#running.delete(uid);
          await this.client.delete(Pods, pod.metadata, { uid, gracePeriodSeconds: 0 });
        }
      }),
    );
  }

  /** Resolves to a function that ends the pod's process, if it has one. */
  async #start({ metadata: { namespace, name, labels }, spec }) {
    const ref = { namespace, name };
    const ifPresent = (request) =>
      request.catch((error) => (hasStatus(error, 404, 409) ? undefined : Promise.reject(error)));
    const binding = { metadata: ref, target: { kind: 'Node', name: 'node' } };
    if (!(await ifPresent(this.client.create(Bindings, binding)))) return undefined;
    let end;
    if (namespace === MUSTER) {
      const options = {
        app: labels['app.kubernetes.io/component'],
        args: spec.containers[0].args,
        env: { POD_NAMESPACE: namespace, MY_POD_NAMESPACE: namespace },
      };
      const account = `system:serviceaccount:${namespace}:${spec.serviceAccountName}`;
      end = (await startOperator({ kubeconfig: await this.cluster.kubeconfigFor(account) }, options)).stop;
    } else if (namespace === 'go' && labels.is === 'webhook') end = await this.#listen();

    const containerStatuses = spec.containers.map(({ name, image }) => ({
      ...{ name, image, imageID: '', ready: true, restartCount: 0 },
      state: { running: { startedAt: LONG_AGO } },
    }));
    const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: LONG_AGO }];
    const body = { status: { phase: 'Running', podIP: '127.77.0.1', conditions, containerStatuses } };
    await ifPresent(this.client.patch(Pods, ref, { type: 'merge', body }, { subresource: 'status' }));
    return end;
  }

  /** Admits everything but the deletion of a pod. */
  async #listen() {
    const { port, key, cert } = this.goWebhook;
    const server = createServer({ key, cert }, async (incoming, outgoing) => {
      const { request, ...review } = await json(incoming);
      const response = { uid: request.uid, allowed: request.operation !== 'DELETE' };
      outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response }));
    });
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return () => {
      server.close();
      server.closeAllConnections();
    };
  }
}
