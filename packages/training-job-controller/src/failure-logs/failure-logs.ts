import { answerTo, type PollSource, systemClock, withTimeout } from '@muster/controller-runtime';
import { type LogTail, type LogTarget, readLogTail } from './log-tail.ts';

export interface FailureLogsQuery {
  readonly namespace: string;
  /** The likeliest cause first. */
  readonly failed: readonly LogTarget[];
  /** Pods that still run. They are read only if no failed pod has an error of its own. */
  readonly peers: readonly LogTarget[];
}

export type LogResult = LogTail | { readonly problem: string };

/** By the pod's uid, in the order of the query. A log that was not needed has no entry. */
export type FailureLogs = ReadonlyMap<string, LogResult>;

export const READ_TIMEOUT_MS = 1000;
/** More than one are read at first, since the same error on two nodes shows that neither node is at fault. */
export const LOGS_READ_FIRST = 4;

/** Reads the ends of the logs that may explain a failure. A log that does not come in time has a `problem`. */
export const failureLogs: PollSource<FailureLogsQuery, FailureLogs> = {
  read: ({ namespace, failed, peers }, { client, signal: stopped, clock = systemClock }) =>
    withTimeout(clock, READ_TIMEOUT_MS, stopped, async (signal) => {
      const read = async (target: LogTarget): Promise<[string, LogResult]> => [
        target.uid,
        await readLogTail(client, namespace, target, signal).catch((error: unknown) => ({
          problem: signal.aborted ? `it did not come within ${READ_TIMEOUT_MS} ms` : answerTo(error),
        })),
      ];
      const first = await Promise.all(failed.slice(0, LOGS_READ_FIRST).map(read));
      const readable = first.flatMap(([, result]) => ('text' in result ? [result] : []));
      const areAllConsequences =
        readable.length > 0 && readable.every(({ error }) => error?.kind === 'PeerFailure');
      const others = areAllConsequences ? [...failed.slice(LOGS_READ_FIRST), ...peers] : [];
      return new Map([...first, ...(await Promise.all(others.map(read)))]);
    }),
};
