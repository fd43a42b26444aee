// A process does not always exit after an uncaught error. JAX waits five minutes for its peers, and a Python rank of
// an MPI job waits in MPI_Finalize for ever. Its pod then looks healthy, and only its log tells.

import type { RecordedError } from '@muster/crd-schema';
import { describeError } from '@muster/log-errors';
import { remedyFor } from '../advice/crashes.ts';
import type { Finding } from '../finding.ts';
import { ago, lines, quoted, sentence } from '../text.ts';
import type { Facts } from './facts.ts';

/** A process that is going to exit has done so by then. */
const EXIT_WITHIN_MS = 20_000;
/** The peers may write a little more before they wait for it. */
const PEERS_STOP_WITHIN_MS = 10_000;

export function errorWithoutExit({ logTails, now, job }: Facts): Finding | undefined {
  const tails = logTails?.read ?? [];
  const { error, lines: written = [] } = tails.find((tail) => tail.error) ?? {};
  const at = written.at(-1)?.at ?? '';
  if (!error || !(now - Date.parse(at) >= EXIT_WITHIN_MS)) return undefined;
  // If any replica goes on writing, the error may have been caught.
  if (tails.some((tail) => Date.parse(tail.lines.at(-1)?.at ?? '') > Date.parse(at) + PEERS_STOP_WITHIN_MS))
    return undefined;
  return {
    cause: 'NoProgress',
    summary: sentence(
      `${error.pod} printed an error ${ago(at, now)} and has not exited, and nothing has been written since: ${quoted(describeError(error))}`,
    ),
    evidence: [],
    next: [
      ...adviceForErrorWithoutExit(error),
      `Read its log: kubectl muster logs -n ${job.metadata.namespace} ${error.pod}`,
    ],
    error,
  };
}

export function adviceForErrorWithoutExit(error: RecordedError): string[] {
  return lines(
    remedyFor(error),
    'So that such an error ends the job at once, have the program print the traceback and call os._exit(1).',
  );
}

/** For a job that otherwise looks healthy. The error may have been caught, so it is not called the cause. */
export function errorAtEndOfLog({ logTails, now }: Facts): string[] {
  return (logTails?.read ?? []).flatMap(({ error, lines: written }) =>
    error
      ? `The log of ${error.pod} ends with an error from ${ago(written.at(-1)?.at, now)}, though it still runs: ${quoted(describeError(error))}`
      : [],
  );
}
