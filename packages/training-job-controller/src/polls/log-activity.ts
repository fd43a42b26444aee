import { type PollSource, slowStart } from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';

interface PodLog {
  readonly name: string;
  /** It is never read. It makes the query differ when a pod is replaced, which discards the last result. */
  readonly uid: string;
  readonly container: string | undefined;
}

export interface LogQuery {
  readonly namespace: string;
  /** In the order to read them: the pod that is likeliest to have logged comes first. */
  readonly pods: readonly PodLog[];
  readonly seconds: number;
}

export type LogActivity =
  /** `emptySince` is when its log was first found empty, in milliseconds since the epoch. */
  | { readonly kind: 'active'; readonly pod: string; readonly emptySince?: number }
  | { readonly kind: 'silent' }
  | { readonly kind: 'unreadable'; readonly problem: string };

/**
 * Whether any pod has logged in the last `seconds`, by its kubelet's clock. It asks for one byte, and starts with the
 * pod that had logged last time, so a healthy job costs one request whatever its size.
 */
export const logActivity: PollSource<LogQuery, LogActivity> = {
  async read({ namespace, pods, seconds }, { client, signal, previous }) {
    const last = previous?.kind === 'active' ? previous.pod : undefined;
    const order = pods.toSorted((a, b) => Number(b.name === last) - Number(a.name === last));
    const found: { pod?: string; problem?: string } = {};

    const isSilent = async (pod: PodLog): Promise<boolean> => {
      try {
        if (await hasLogged(client, namespace, pod, seconds, signal)) found.pod ??= pod.name;
      } catch (error) {
        found.problem ??= (error as Error).message;
      }
      // A stall needs every log to be silent, so reading can stop at the first that is active or unreadable.
      return found.pod === undefined && found.problem === undefined;
    };
    await slowStart(order, isSilent, { widest: 8, failures: 1 });
    if (found.pod !== undefined) return { kind: 'active', pod: found.pod };
    if (found.problem !== undefined) return { kind: 'unreadable', problem: found.problem };

    // The kubelet serves only the newest log file, so a rotation hides lines that were written a moment ago. If the
    // log that was active is now completely empty, it has been rotated, and gets the whole timeout again.
    const [likeliest] = order;
    if (previous?.kind !== 'active' || !likeliest) return { kind: 'silent' };
    const { emptySince = Date.now() } = previous;
    if (Date.now() - emptySince >= seconds * 1000) return { kind: 'silent' };
    return hasLogged(client, namespace, likeliest, undefined, signal).then(
      (hasLines): LogActivity => (hasLines ? { kind: 'silent' } : { ...previous, emptySince }),
      (error: unknown): LogActivity => ({ kind: 'unreadable', problem: (error as Error).message }),
    );
  },
};

async function hasLogged(
  client: KubeClient,
  namespace: string,
  { name, container }: PodLog,
  sinceSeconds: number | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  let bytes = 0;
  for await (const chunk of client.logs(
    { namespace, name },
    { container, sinceSeconds, tailLines: 1, limitBytes: 1, signal },
  ))
    bytes += chunk.length;
  return bytes > 0;
}
