import { sleep } from '@muster/controller-runtime';
import { readWrapperInstruction } from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { isTerminating } from '@muster/labels';
import type { TestEnv } from '../env/env.ts';
import type { RandomKubelet } from '../env/kubelet.ts';
import { ignoreFailure } from '../env/requests.ts';
import type { Progress } from '../rules/progress.ts';

const CHECK_EVERY_MS = 30_000;

/**
 * A restore of etcd can bring back the instruction to run an attempt that the wrapper has since been told to stop. The
 * wrapper then waits, and nothing stored shows it. This deletes such a pod, as an administrator would.
 */
export function deleteStrandedPods(
  env: TestEnv,
  namespace: string,
  kubelet: RandomKubelet,
  progress: Progress,
): void {
  const { client, clock, history, count, deletedByOthers } = env;
  const isStranded = (pod: Stored<Pod>): boolean => {
    const { attempt = Infinity, stop } = readWrapperInstruction(pod.metadata.annotations) ?? {};
    const lastStopped = kubelet.wrappedContainerOf(pod)?.lastStopped ?? 0;
    return (
      !stop && attempt <= lastStopped && pod.status?.phase === 'Running' && !kubelet.node.processes.in(pod)
    );
  };
  const follow = async ({ metadata: { name, uid } }: Stored<Pod>): Promise<void> => {
    for (;;) {
      await sleep(clock, CHECK_EVERY_MS);
      const live = history.get(Pods, namespace, name);
      if (live?.metadata.uid !== uid || isTerminating(live)) return;
      if (!isStranded(live)) continue;
      count('wrappers that a restore left waiting');
      deletedByOthers.add(uid);
      progress.restart();
      await ignoreFailure(client.delete(Pods, live.metadata, { uid }));
    }
  };
  history.onRestore(() => {
    for (const pod of history.all(Pods, namespace))
      if (kubelet.wrappedContainerOf(pod)?.lastStopped) void follow(pod);
  });
}
