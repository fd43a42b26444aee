import { once } from 'node:events';
import { createServer } from 'node:https';
import {
  exitedStatus,
  FakeKubelet,
  type PodRuntime,
  runningStatus,
  waitingStatus,
} from '@muster/fake-kubelet';
import { Nodes, Pods } from '@muster/kube-client';

const NODES = 16;

/**
 * Plays the kubelets of some Nodes: it writes pods' statuses, and serves their logs to the API server on loopback. An
 * image's tag says how its pod behaves: `unpullable` and `unschedulable` never start.
 */
export class FakeNodes implements PodRuntime {
  /** By `namespace/name`. */
  #logs = new Map();
  #placed = 0;

  constructor(client) {
    this.client = client;
  }

  /** The API server must trust the certificate in `credentials`. */
  async listen(credentials) {
    this.server = createServer(credentials, (request, response) => {
      const { pathname, searchParams } = new URL(request.url, 'https://loopback');
      const [, , namespace, name] = pathname.split('/');
      const lines = (this.#logs.get(`${namespace}/${name}`) ?? []).slice(
        -Number(searchParams.get('tailLines')),
      );
      const withTimes = searchParams.get('timestamps') === 'true';
      response.end(lines.map(({ at, text }) => `${withTimes ? `${at} ` : ''}${text}\n`).join(''));
    });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    const status = {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: this.server.address().port } },
      conditions: [{ type: 'Ready', status: 'True' }],
    };
    for (let index = 0; index < NODES; index++)
      await this.client.create(Nodes, { metadata: { name: `gpu-${index}` }, status });
  }

  close() {
    this.server.close().closeAllConnections();
  }

  async bind(pod) {
    await new FakeKubelet(this.client, { nodeName: `gpu-${this.#placed++ % NODES}` }).bind(pod);
  }

  async start(pod) {
    const { namespace, name } = pod.metadata;
    const [{ image }] = pod.spec.containers;
    if (image.endsWith(':unschedulable')) {
      const message = `0/${NODES} nodes are available: ${NODES} Insufficient nvidia.com/gpu.`;
      return { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }] };
    }
    await this.bind(pod);
    if (image.endsWith(':unpullable'))
      return waitingStatus(pod, { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` });
    this.#logs.delete(`${namespace}/${name}`);
    const steps = Array.from(
      { length: 40 },
      (_, step) => `step ${step * 50} loss ${(9 / (step + 2)).toFixed(4)} lr 3.0e-04`,
    );
    this.write(namespace, name, `${name} has joined the process group`, ...steps);
    return runningStatus(pod, { at: Date.now() });
  }

  async stop() {}

  write(namespace, name, ...lines) {
    const key = `${namespace}/${name}`;
    this.#logs.set(key, [
      ...(this.#logs.get(key) ?? []),
      ...lines.map((text) => ({ at: new Date().toISOString(), text })),
    ]);
  }

  /** Ends the pod as a Python program does that raises this error. */
  async crash(namespace, name, error) {
    this.write(
      namespace,
      name,
      'Traceback (most recent call last):',
      '  File "/app/train.py", line 88, in <module>',
      '    loss = model(batch)',
      error,
    );
    await this.setStatus(namespace, name, (pod) => exitedStatus(pod, 1, { at: Date.now() }));
  }

  async setStatus(namespace, name, statusOf) {
    const pod = await this.client.get(Pods, { namespace, name });
    await new FakeKubelet(this.client).setStatus(pod, statusOf(pod));
  }
}
