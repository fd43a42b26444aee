import { buffer } from 'node:stream/consumers';
import { type PollSource, slowStart, systemClock } from '@muster/controller-runtime';
import type { LogOptions } from '@muster/kube-client';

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
  /** If set, only lines that contain it count. */
  readonly text?: string | undefined;
}

export type LogActivity =
  /** `emptySince` is when its log was first found rotated, in milliseconds since the epoch. */
  | { readonly kind: 'active'; readonly pod: string; readonly emptySince?: number }
  | { readonly kind: 'silent' }
  | { readonly kind: 'unreadable'; readonly problem: string };

/** Above the size at which a kubelet rotates a log by default, so it is seldom reached. */
const MAX_SEARCHED_BYTES = 16 * 1024 * 1024;
/** The length of the time that begins a line, such as `2030-01-01T00:00:00.000000000Z`. */
const TIMESTAMP_BYTES = 30;

type ReadLog = (options: LogOptions) => AsyncIterable<Uint8Array>;

/**
 * Whether any pod has logged in the last `seconds`, by its kubelet's clock. It reads no further than the first line that
 * counts, and starts with the pod that had logged last time, so a healthy job costs one request whatever its size.
 */
export const logActivity: PollSource<LogQuery, LogActivity> = {
  async read(query, { client, signal, previous, clock = systemClock }) {
    const { namespace, pods, seconds } = query;
    const last = previous?.kind === 'active' ? previous.pod : undefined;
    const order = pods.toSorted((a, b) => Number(b.name === last) - Number(a.name === last));
    const found: { pod?: string; problem?: string } = {};
    const readerOf =
      ({ name, container }: PodLog): ReadLog =>
      (options) =>
        client.logs({ namespace, name }, { ...options, container, signal });

    const isSilent = async (pod: PodLog): Promise<boolean> => {
      try {
        if (await hasProgress(readerOf(pod), query)) found.pod ??= pod.name;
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
    // log that was active no longer has any older line, it has been rotated, and gets the whole timeout again.
    const [likeliest] = order;
    if (previous?.kind !== 'active' || !likeliest) return { kind: 'silent' };
    const { emptySince = clock.now() } = previous;
    if (clock.now() - emptySince >= seconds * 1000) return { kind: 'silent' };
    return hasOlderLines(readerOf(likeliest), seconds).then(
      (hasLines): LogActivity => (hasLines ? { kind: 'silent' } : { ...previous, emptySince }),
      (error: unknown): LogActivity => ({ kind: 'unreadable', problem: (error as Error).message }),
    );
  },
};

async function hasProgress(read: ReadLog, { seconds: sinceSeconds, text }: LogQuery): Promise<boolean> {
  if (text === undefined)
    return (await buffer(read({ sinceSeconds, tailLines: 1, limitBytes: 1 }))).length > 0;

  // The text has no line break, so a line contains it if the log does. It may be divided between two chunks.
  const wanted = Buffer.from(text);
  let carried: Uint8Array = Buffer.alloc(0);
  let searched = 0;
  for await (const chunk of read({ sinceSeconds, limitBytes: MAX_SEARCHED_BYTES })) {
    const bytes = Buffer.concat([carried, chunk]);
    if (bytes.includes(wanted)) return true;
    carried = bytes.subarray(-wanted.length);
    searched += chunk.length;
  }
  if (searched < MAX_SEARCHED_BYTES) return false;
  throw new Error(
    `its first ${MAX_SEARCHED_BYTES / 2 ** 20} MiB since the timeout began lack the progress text`,
  );
}

/** Whether the log's first line was written more than `seconds` ago. */
async function hasOlderLines(read: ReadLog, seconds: number): Promise<boolean> {
  const firstTime = (sinceSeconds?: number): Promise<Buffer> =>
    buffer(read({ sinceSeconds, timestamps: true, limitBytes: TIMESTAMP_BYTES }));
  const first = await firstTime();
  return first.length > 0 && !first.equals(await firstTime(seconds));
}
