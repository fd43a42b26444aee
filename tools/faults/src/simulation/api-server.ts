import { ServerGuard } from '@muster/admission-webhook';
import type { Clock } from '@muster/controller-runtime';
import { memoryClient, MemoryCluster, type MemoryRequest } from '@muster/controller-runtime/sandbox';
import { ApiError, type KubeClient, Pods } from '@muster/kube-client';

const ignore = (): void => undefined;

/** The in-memory cluster, with admission in front of it. */
export class ApiServer {
  readonly cluster: MemoryCluster;
  readonly #clock: Clock;
  #guard: ServerGuard | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.cluster = new MemoryCluster(clock);
  }

  /** Has the webhook's own guard of shuffle servers review every deletion of a pod from now on. */
  guardShuffleServers(): void {
    this.#guard = new ServerGuard({
      client: this.client('webhook'),
      clock: this.#clock,
      log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
      ignoreLastApps: false,
      cachedService: () => undefined,
    });
  }

  /** A client whose requests take no time and meet no fault. */
  client(username: string): KubeClient {
    return memoryClient(this.cluster, (request, send) => this.serve(username, request, send));
  }

  async serve<T>(username: string, request: MemoryRequest, send: () => T): Promise<T> {
    const { verb, resource, namespace, name = '', options } = request;
    if (!this.#guard || verb !== 'delete' || resource.plural !== Pods.plural) return send();
    const { uid } = options;
    const pod = this.cluster.get(Pods, { namespace, name });
    if (!pod || (uid ?? pod.metadata.uid) !== pod.metadata.uid) return send();

    const review = { oldObject: { ...pod }, options: { preconditions: { uid } }, userInfo: { username } };
    const verdict = await this.#guard.review({ uid: 'review', operation: 'DELETE', ...review });
    if (!verdict.allowed) throw new ApiError(403, verdict.reason, verdict.message);
    // As in a real API server, a pod that changed during its review is reviewed again.
    return this.cluster.get(Pods, pod.metadata) === pod ? send() : this.serve(username, request, send);
  }
}
