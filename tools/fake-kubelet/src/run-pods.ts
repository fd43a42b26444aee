import { Pods, type Stored } from '@muster/kube-client';
import type { Pod, PodStatus } from '@muster/kubernetes-api/core/v1';
import type { FakeKubelet } from './kubelet.ts';

/** Stands in for a container runtime. Calls for one pod never overlap; calls for different pods do. */
export interface PodRuntime {
  /** Called once for each pod. Resolves to the status to report, or to `undefined` to report none. */
  start(pod: Stored<Pod>): Promise<PodStatus | undefined>;
  /** Called when a started pod changes, unless it is being deleted. */
  update?(pod: Stored<Pod>): Promise<void>;
  /** Called once, when a started pod is deleted. A bound pod stays terminating until this resolves. */
  stop(pod: Stored<Pod>): Promise<void>;
}

export interface PodWatcher {
  /** What the runtime and the API requests have thrown. A test should end by expecting none. */
  readonly errors: readonly unknown[];
  /** Stops watching, and waits for the calls under way. It does not stop the pods that are still running. */
  close(): Promise<void>;
}

/** Starts and stops every pod in a namespace, or in all of them, as pods are created and deleted. */
export function runPods(kubelet: FakeKubelet, runtime: PodRuntime, namespace?: string): PodWatcher {
  const errors: unknown[] = [];
  const closing = new AbortController();
  const { signal } = closing;
  /** By uid. `work` is the end of the pod's queue of calls. */
  const started = new Map<string, { pod: Stored<Pod>; work: Promise<unknown>; isStopping: boolean }>();

  async function start(pod: Stored<Pod>): Promise<void> {
    const status = await runtime.start(pod);
    if (status) await kubelet.setStatus(pod, status);
  }

  async function stop(pod: Stored<Pod>, isGone: boolean): Promise<void> {
    await runtime.stop(pod);
    if (!isGone && pod.spec?.nodeName) await kubelet.finishDeletion(pod);
  }

  function observe(pod: Stored<Pod>, isGone: boolean): void {
    const { uid, deletionTimestamp } = pod.metadata;
    const isDeleted = isGone || deletionTimestamp !== undefined;
    const record = (error: unknown) => errors.push(error);
    const known = started.get(uid);
    if (!known) {
      if (!isDeleted) started.set(uid, { pod, work: start(pod).catch(record), isStopping: false });
    } else if (!known.isStopping) {
      known.pod = pod;
      known.isStopping = isDeleted;
      known.work = known.work
        .then(() => (isDeleted ? stop(pod, isGone) : runtime.update?.(pod)))
        .catch(record);
    }
  }

  async function listAndWatch(): Promise<void> {
    const missing = new Map(started);
    let resourceVersion = '';
    for await (const page of kubelet.client.pages(Pods, { namespace, signal })) {
      ({ resourceVersion } = page);
      for (const pod of page.items) {
        missing.delete(pod.metadata.uid);
        observe(pod, false);
      }
    }
    for (const { pod } of missing.values()) observe(pod, true);
    for await (const event of kubelet.client.watch(Pods, { namespace, resourceVersion, signal }))
      if (event.type !== 'BOOKMARK') observe(event.object, event.type === 'DELETED');
  }

  const watching = (async () => {
    // The API server ends every watch after a while.
    while (!signal.aborted) await listAndWatch();
  })().catch((error: unknown) => signal.aborted || errors.push(error));

  return {
    errors,
    async close() {
      closing.abort();
      await watching;
      await Promise.all([...started.values()].map(({ work }) => work));
    },
  };
}
