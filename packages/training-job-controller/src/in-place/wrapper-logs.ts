// A pod has no API token, so its wrapper says that an attempt's processes have gone in the one place that both it and the
// operator can reach: the container's log.

import { text } from 'node:stream/consumers';
import {
  answerTo,
  type PollContext,
  type PollSource,
  slowStart,
  systemClock,
  withTimeout,
} from '@muster/controller-runtime';
import { parseWrapperLine } from '@muster/log-errors';

interface PodLog {
  readonly name: string;
  readonly uid: string;
  readonly container: string | undefined;
}

export interface WrapperLogsQuery {
  readonly namespace: string;
  /** The attempt that has to have ended. */
  readonly attempt: number;
  readonly pods: readonly PodLog[];
}

/** How the attempt has ended in one pod, in the sense of `WrapperLine`, or else why its log could not be read. */
export interface AttemptEnd {
  readonly event?: 'Stopped' | 'Failed' | undefined;
  readonly problem?: string;
}

/** By pod uid, with the pod that was read longest ago first. A pod whose log has not been read has no entry. */
export type AttemptEnds = ReadonlyMap<string, AttemptEnd>;

/** The wrapper's line is the last that is written, but the runtime logs stdout and stderr in no fixed order. */
const TAIL_LINES = 10;
/** The runtime stores a long line as pieces of 16 KiB, each of which counts as a line. */
const MAX_BYTES = TAIL_LINES * 17 * 1024;
const READ_TIMEOUT_MS = 5000;

/**
 * An attempt that has ended in a pod stays ended, so that pod's log is not read again. The barrier needs every pod, so a
 * read stops at the first that is not ready, and the next read begins with the others. A job of any size that waits out
 * its grace period therefore costs one request for each read.
 */
export const wrapperLogs: PollSource<WrapperLogsQuery, AttemptEnds> = {
  async read(query, context) {
    const ends = new Map(context.previous);
    const positions = new Map([...ends.keys()].map((uid, position) => [uid, position]));
    const positionOf = ({ uid }: PodLog): number => positions.get(uid) ?? -1;
    const toRead = query.pods
      .filter(({ uid }) => !ends.get(uid)?.event)
      .sort((a, b) => positionOf(a) - positionOf(b));
    const hasEnded = async (pod: PodLog): Promise<boolean> => {
      const end = await readEnd(query, pod, context);
      ends.delete(pod.uid);
      ends.set(pod.uid, end);
      return end.event !== undefined;
    };
    await slowStart(toRead, hasEnded, { widest: 32, failures: 1 });
    return ends;
  },
};

function readEnd(
  { namespace, attempt }: WrapperLogsQuery,
  { name, container }: PodLog,
  { client, signal: stopped, clock = systemClock }: PollContext<AttemptEnds>,
): Promise<AttemptEnd> {
  return withTimeout(clock, READ_TIMEOUT_MS, stopped, async (signal) => {
    try {
      const options = { container, tailLines: TAIL_LINES, limitBytes: MAX_BYTES, signal };
      const lines = (await text(client.logs({ namespace, name }, options))).split('\n').map(parseWrapperLine);
      const event = lines.findLast((line) => line?.attempt === attempt)?.event;
      return { event: event === 'Stopped' || event === 'Failed' ? event : undefined };
    } catch (error) {
      return { problem: signal.aborted ? `it did not come within ${READ_TIMEOUT_MS} ms` : answerTo(error) };
    }
  });
}
