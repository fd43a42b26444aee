// A pod has no API token, so its wrapper answers an instruction in the one place that both it and the operator can reach:
// the container's log.

import { text } from 'node:stream/consumers';
import {
  answerTo,
  type Poll,
  type PollContext,
  type PollSource,
  slowStart,
  systemClock,
  withTimeout,
} from '@muster/controller-runtime';
import { parseWrapperLine, type WrapperLine } from '@muster/log-errors';
import type { CachedPod } from '../pods/cached-pod.ts';

interface PodLog {
  readonly name: string;
  readonly uid: string;
  readonly container: string | undefined;
}

export interface WrapperLogsQuery {
  readonly namespace: string;
  /** The attempt that has ended. */
  readonly attempt: number;
  /** What the pods have been told: to stop that attempt, or to start the next. */
  readonly told: 'stop' | 'start';
  readonly pods: readonly PodLog[];
}

/** What one pod's log has shown. Times are in milliseconds since the epoch. */
export interface WrapperAnswer {
  /** Absent while nothing shows that the instruction has arrived. */
  readonly event?: WrapperLine['event'] | undefined;
  /** Why the last read failed, if it did. */
  readonly problem?: string | undefined;
  readonly firstReadAt: number;
  readonly lastReadAt: number;
}

/** By pod uid. A pod whose log has not been read has no entry. */
export type WrapperAnswers = ReadonlyMap<string, WrapperAnswer>;

/** A wrapper that waits has written the last line, but the runtime logs stdout and stderr in no fixed order. */
const TAIL_LINES = 10;
/** The runtime stores a long line as pieces of 16 KiB, each of which counts as a line. */
const MAX_BYTES = TAIL_LINES * 17 * 1024;
const READ_TIMEOUT_MS = 5000;
const MAX_UNCHANGED_LOGS = 8;
/** Every rank waits for the answers to `stop`, and none for those to `start`. */
const PACE = { stop: { everyMs: 50, maxMs: 2000 }, start: { everyMs: 500, maxMs: 20_000 } };

export function wrapperLogsPoll(
  query: Omit<WrapperLogsQuery, 'pods'>,
  instructed: readonly CachedPod[],
): Poll<WrapperLogsQuery> {
  const key = `${query.told}/${query.attempt}`;
  const { everyMs, maxMs } = PACE[query.told];
  const pods = instructed
    .map(({ metadata: { name, uid }, wrapper }) => ({ name, uid, container: wrapper?.container }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const backOff = { waitingFor: key, maxMs };
  return { key, probe: wrapperLogs, target: { ...query, pods }, everyMs, backOff, keepsResult: true };
}

/**
 * A pod that has done as it was told is not read again. Of the others, those that were read longest ago come first, and a
 * read ends after a few that show nothing new. So a job of any size that waits out its grace costs few requests.
 */
export const wrapperLogs: PollSource<WrapperLogsQuery, WrapperAnswers> = {
  async read(query, context) {
    const { previous, clock = systemClock } = context;
    const answers = new Map(previous);
    const lastReadAt = ({ uid }: PodLog): number => answers.get(uid)?.lastReadAt ?? -1;
    const toRead = query.pods
      .filter(({ uid }) => (answers.get(uid)?.event ?? 'Stopping') === 'Stopping')
      .sort((a, b) => lastReadAt(a) - lastReadAt(b));
    const showsNews = async (pod: PodLog): Promise<boolean> => {
      const before = answers.get(pod.uid);
      const now = clock.now();
      // What a rank prints while it stops can push the wrapper's line out of the lines that are read.
      const { event = before?.event, problem } = await readAnswer(query, pod, context);
      answers.set(pod.uid, { event, problem, firstReadAt: before?.firstReadAt ?? now, lastReadAt: now });
      return problem === undefined && (!before || event !== before.event);
    };
    await slowStart(toRead, showsNews, { widest: 32, failures: MAX_UNCHANGED_LOGS });
    return answers;
  },
};

function readAnswer(
  query: WrapperLogsQuery,
  { name, container }: PodLog,
  { client, signal: stopped, clock = systemClock }: PollContext<WrapperAnswers>,
): Promise<Pick<WrapperAnswer, 'event' | 'problem'>> {
  return withTimeout(clock, READ_TIMEOUT_MS, stopped, async (signal) => {
    try {
      const options = { container, tailLines: TAIL_LINES, limitBytes: MAX_BYTES, signal };
      return {
        event: eventIn(await text(client.logs({ namespace: query.namespace, name }, options)), query),
      };
    } catch (error) {
      return { problem: signal.aborted ? `it did not come within ${READ_TIMEOUT_MS} ms` : answerTo(error) };
    }
  });
}

function eventIn(log: string, { attempt, told }: WrapperLogsQuery): WrapperAnswer['event'] {
  const last = log.split('\n').map(parseWrapperLine).findLast(Boolean);
  // Only a command that runs can have pushed all of the wrapper's lines out of a log that is not empty.
  if (told === 'start') return log !== '' && (!last || last.attempt > attempt) ? 'Starts' : undefined;
  return last?.attempt === attempt && last.event !== 'Starts' ? last.event : undefined;
}
