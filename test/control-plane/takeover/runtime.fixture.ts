import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { type PodRuntime, runningStatus } from '@muster/fake-kubelet';
import { Leases } from '@muster/kube-client';
import { startOperator } from '@muster/local-cluster';
import { until } from '../until.fixture.ts';

export const MUSTER = 'muster-system';
export const MPI_OPERATOR = 'go-mpi';
const GO = 'go';
/** Long enough ago for any `minReadySeconds`. */
const LONG_AGO = Date.parse('2020-01-01T00:00:00Z');

const isCoordinator = ({ metadata }) => metadata.name.includes('coordinator');

/**
 * Runs Muster's pods as the real programs, each with its ServiceAccount's permissions. The Go programs' pods run
 * nothing, except that their webhook listens and mpi-operator renews its Lease while they exist.
 * Every other pod is only reported as running.
 */
export class TakeoverRuntime implements PodRuntime {
  /** Moments at which both sets of operators had pods, or at which no coordinator ran. */
  violations = [];
  /** While this is set, a deleted pod of a Go program stays terminating. */
  holdsGoPods = false;
  /** By uid, from a pod's creation until it has stopped. */
  #pods = new Map();
  #runningCoordinators = new Set();

  constructor(cluster, kubelet, goWebhook) {
    Object.assign(this, { cluster, kubelet, goWebhook });
  }

  async start(pod) {
    const entry = { pod, stopProcess: undefined };
    this.#pods.set(pod.metadata.uid, entry);
    const ofMpiJob = this.#namesIn(MUSTER).filter((name) => name.includes('mpijob'));
    for (const [go, muster] of [
      [this.#namesIn(GO), this.#namesIn(MUSTER)],
      [this.#namesIn(MPI_OPERATOR), ofMpiJob],
    ])
      if (go.length > 0 && muster.length > 0) this.violations.push(`${go} beside ${muster}`);

    if (!(await this.kubelet.bind(pod))) return undefined;
    entry.stopProcess = await this.#startProcess(pod);
    if (isCoordinator(pod)) this.#runningCoordinators.add(pod.metadata.uid);
    return runningStatus(pod, { at: LONG_AGO, podIP: '127.77.0.1' });
  }

  async stop({ metadata: { uid, namespace } }) {
    if (this.#runningCoordinators.delete(uid) && this.#runningCoordinators.size === 0)
      this.violations.push('no coordinator runs');
    if (namespace === GO) await until(() => !this.holdsGoPods);
    await this.#pods.get(uid).stopProcess?.();
    this.#pods.delete(uid);
  }

  async stopAll() {
    await Promise.all([...this.#pods.values()].map(({ stopProcess }) => stopProcess?.()));
  }

  #namesIn(namespace) {
    const all = [...this.#pods.values()].map(({ pod }) => pod.metadata);
    return all.filter((metadata) => metadata.namespace === namespace).map(({ name }) => name);
  }

  /** Resolves to a function that stops the pod's process, if it has one. */
  async #startProcess({ metadata: { namespace, labels }, spec }) {
    if (namespace === GO && labels.is === 'webhook') return this.#startGoWebhook();
    if (namespace === MPI_OPERATOR) return this.#holdLease();
    if (namespace !== MUSTER) return undefined;
    const options = {
      app: labels['app.kubernetes.io/component'],
      args: spec.containers[0].args,
      env: { POD_NAMESPACE: namespace, MY_POD_NAMESPACE: namespace },
    };
    const account = `system:serviceaccount:${namespace}:${spec.serviceAccountName}`;
    return (await startOperator({ kubeconfig: await this.cluster.kubeconfigFor(account) }, options)).stop;
  }

  /** Like mpi-operator, it does not release the Lease when it stops. */
  #holdLease() {
    const metadata = { namespace: MPI_OPERATOR, name: 'mpi-operator' };
    const renewals = setInterval(() => {
      const renewTime = new Date().toISOString().replace('Z', '000Z');
      const body = { metadata, spec: { holderIdentity: 'go', leaseDurationSeconds: 1, renewTime } };
      this.kubelet.client.patch(Leases, metadata, { type: 'apply', body }).catch(() => undefined);
    }, 200);
    return () => clearInterval(renewals);
  }

  /** It allows everything but the deletion of a pod. */
  async #startGoWebhook() {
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
