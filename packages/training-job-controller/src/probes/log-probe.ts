import { type Probe, slowStart } from '@muster/controller-runtime';
import type { KubeClient } from '@muster/kube-client';

interface Speaker {
  readonly name: string;
  /** Only here so that a new pod makes a new query. */
  readonly uid: string;
  readonly container: string | undefined;
}

export interface LogQuery {
  readonly namespace: string;
  /** The likeliest to write first. */
  readonly pods: readonly Speaker[];
  readonly seconds: number;
}

export type LogActivity =
  /** `emptySince` is when its log was first found empty, in milliseconds since the epoch. */
  | { readonly kind: 'active'; readonly pod: string; readonly emptySince?: number }
  | { readonly kind: 'silent' }
  | { readonly kind: 'unreadable'; readonly problem: string };

/**
 * Whether any pod has logged lately. It asks for one byte, from the pod that had one last time, so a healthy job costs
 * one request whatever its size. The kubelet judges "lately" by its own clock.
 */
export const logProbe: Probe<LogQuery, LogActivity> = {
  async read({ namespace, pods, seconds }, { client, signal, previous }) {
    const last = previous?.kind === 'active' ? previous.pod : undefined;
    const order = pods.toSorted((a, b) => Number(b.name === last) - Number(a.name === last));
    const found: { pod?: string; problem?: string } = {};

    const isSilent = async (pod: Speaker): Promise<boolean> => {
      try {
        if (await hasLogged(client, namespace, pod, seconds, signal)) found.pod ??= pod.name;
      } catch (error) {
        found.problem ??= (error as Error).message;
      }
      // One unreadable log already rules a stall out.
      return found.pod === undefined && found.problem === undefined;
    };
    await slowStart(order, isSilent, { widest: 8, failures: 1 });
    if (found.pod !== undefined) return { kind: 'active', pod: found.pod };
    if (found.problem !== undefined) return { kind: 'unreadable', problem: found.problem };

    // The kubelet serves only the newest file, so a rotation hides lines that were written a moment ago.
    const [speaker] = order;
    if (previous?.kind !== 'active' || !speaker) return { kind: 'silent' };
    const { emptySince = Date.now() } = previous;
    if (Date.now() - emptySince >= seconds * 1000) return { kind: 'silent' };
    return hasLogged(client, namespace, speaker, undefined, signal).then(
      (hasLines): LogActivity => (hasLines ? { kind: 'silent' } : { ...previous, emptySince }),
      (error: unknown): LogActivity => ({ kind: 'unreadable', problem: (error as Error).message }),
    );
  },
};

async function hasLogged(
  client: KubeClient,
  namespace: string,
  { name, container }: Speaker,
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
