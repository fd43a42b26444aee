import { keptLogsName, parseKeptLogKey } from '@muster/crd-schema';
import { ConfigMaps, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { replicaIndexOf, replicaTypeOf } from '@muster/labels';
import { findError, isOwnError, type ProcessState } from '@muster/log-errors';
import type { JobLogs, LogTail } from '../evidence.ts';
import { lastIncident, type Facts } from '../job/facts.ts';
import { mainContainerOf, mainState } from '../job/main-container.ts';
import { tailOfLastAttempt } from '../logs/attempt-tail.ts';
import { parseLogLines } from '../logs/log-lines.ts';
import { hasLauncherJob } from '../mpi/launcher-pods.ts';
import { isCrash, type ProblemPod } from '../pods/problem.ts';
import type { BestEffortReader } from './best-effort-reader.ts';

/** All logs are read at once, and whatever has not arrived by then is left out. */
const DEADLINE_MS = 5000;
const MAX_TAILS = 32;
const MAX_FAILED_LOGS = 3;

// `limitBytes` cuts off the end of what `tailLines` selects, which is the part that is wanted. The runtime stores a long
// or unfinished line in pieces of 16 KiB, and the kubelet counts each piece as a line. So if a first request is cut
// off, a second asks for so few lines that they are certain to fit.
const PIECE_BYTES = 16 * 1024;
const TAIL = { tailLines: 10, limitBytes: PIECE_BYTES };
const SHORT_TAIL = { tailLines: 1, limitBytes: PIECE_BYTES + 1024 };
const FAILED_LOG = { tailLines: 300, limitBytes: 16 * PIECE_BYTES };
const SHORT_FAILED_LOG = { ...FAILED_LOG, tailLines: 15 };

/** Reads what the job's replicas wrote. The requests, the bytes and the time are bounded, whatever the job's size. */
export async function readLogs(reader: BestEffortReader, facts: Facts): Promise<JobLogs> {
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const [logTails, loggedErrors, keptAttempts] = await Promise.all([
    readLogTails(reader, facts, signal),
    readLoggedErrors(reader, facts, signal),
    facts.history.length > 0 ? readKeptAttempts(reader, facts) : undefined,
  ]);
  return { logTails, loggedErrors, keptAttempts };
}

export async function readLogTails(
  reader: BestEffortReader,
  facts: Facts,
  signal: AbortSignal,
): Promise<JobLogs['logTails']> {
  const pods = podsToTail(facts);
  return { total: pods.length, read: await readTails(reader, facts, sample(pods), signal) };
}

export async function readLoggedErrors(
  reader: BestEffortReader,
  facts: Facts,
  signal: AbortSignal,
): Promise<JobLogs['loggedErrors']> {
  const errors = await Promise.all(
    unexplainedCrashes(facts).map((crash) => readError(reader, crash, signal)),
  );
  return errors.filter((error) => error !== undefined);
}

/** The running replicas, in the order of the job's types. After a stall that ended the job, also the stopped ones. */
export function podsToTail(facts: Facts): Stored<Pod>[] {
  const incident = lastIncident(facts);
  const endedByStall = incident?.reason === 'Stalled' && incident.action === 'Fail';
  const types = facts.groups.map(({ type }) => type.toLowerCase());
  const position = (pod: Stored<Pod>): number => types.indexOf(replicaTypeOf(pod) ?? '');
  // mpirun prints what the ranks write. A worker's own log has only sshd's logins, which would pass for progress.
  const sshdType = hasLauncherJob(facts.kind)
    ? 'worker'
    : facts.trainJob?.runtime?.spec?.mlPolicy?.mpi && 'node';
  const isSshd = (pod: Stored<Pod>): boolean => !!sshdType && replicaTypeOf(pod) === sshdType;
  return (facts.pods ?? [])
    .filter((pod) => {
      const state = mainState(facts, pod);
      const isWanted = endedByStall
        ? (state?.running ?? state?.terminated)
        : state?.running && !pod.metadata.deletionTimestamp;
      // For a pod that has no node, the API server answers with an empty log.
      return isWanted && pod.spec?.nodeName && !isSshd(pod);
    })
    .sort((a, b) => position(a) - position(b) || (replicaIndexOf(a) ?? 0) - (replicaIndexOf(b) ?? 0));
}

/** The first replica of each type, since that is often the only one to log, and others at even distances up to the last. */
function sample(pods: readonly Stored<Pod>[]): Stored<Pod>[] {
  const chosen = new Set(
    pods.filter((pod, at) => at === 0 || replicaTypeOf(pod) !== replicaTypeOf(pods[at - 1] ?? pod)),
  );
  const rest = pods.filter((pod) => !chosen.has(pod));
  const room = Math.min(MAX_TAILS - chosen.size, rest.length);
  for (let step = 1; step <= room; step += 1) {
    const pod = rest[Math.ceil((step * rest.length) / room) - 1];
    if (pod) chosen.add(pod);
  }
  return pods.filter((pod) => chosen.has(pod)).slice(0, MAX_TAILS);
}

async function readTails(
  reader: BestEffortReader,
  facts: Facts,
  pods: readonly Stored<Pod>[],
  signal: AbortSignal,
): Promise<LogTail[]> {
  const read = await Promise.all(pods.map((pod) => readTail(reader, facts, pod, signal)));
  // A few lines are enough to notice an error, but not to find its file and line.
  const at = read.findIndex((tail) => tail && endsWithError(tail));
  const pod = pods[at];
  const error =
    pod &&
    (await readError(reader, { pod, container: mainContainerOf(facts, pod.spec)?.name }, signal, 'running'));
  return read.flatMap((tail, index) =>
    tail ? [index === at && isOwnError(error) ? { ...tail, error } : tail] : [],
  );
}

export const endsWithError = ({ lines }: LogTail): boolean =>
  isOwnError(findError(lines.map(({ text }) => text).join('\n'), 'running'));

export async function readTail(
  reader: BestEffortReader,
  facts: Facts,
  pod: Stored<Pod>,
  signal: AbortSignal,
): Promise<LogTail | undefined> {
  const { name } = pod.metadata;
  const options = { container: mainContainerOf(facts, pod.spec)?.name, timestamps: true, signal };
  const log = await reader.log(name, { ...options, ...TAIL });
  if (!log) return undefined;
  const lines = parseLogLines(log.text);
  const ofAttempt = (tail: Omit<LogTail, 'pod'>): LogTail =>
    tailOfLastAttempt({ pod: name, ...tail }, !!mainState(facts, pod)?.running);
  if (!log.isCut) return ofAttempt({ lines, isWhole: lines.length < TAIL.tailLines });
  const end = await reader.log(name, { ...options, ...SHORT_TAIL });
  return end && ofAttempt({ lines: parseLogLines(end.text), isWhole: false });
}

/** The first few containers that have failed, unless the operator has recorded why. */
export function unexplainedCrashes(facts: Facts): ProblemPod[] {
  const incident = facts.record.history?.at(-1);
  if (incident?.error && !incident.recoveredAt) return [];
  return facts.problems.filter((each) => isCrash(each) && each.container).slice(0, MAX_FAILED_LOGS);
}

async function readError(
  reader: BestEffortReader,
  { pod: { metadata }, container, hasRestarted }: Pick<ProblemPod, 'pod' | 'container' | 'hasRestarted'>,
  signal: AbortSignal,
  state?: ProcessState,
): Promise<NonNullable<JobLogs['loggedErrors']>[number] | undefined> {
  const options = { container, previous: hasRestarted || undefined, signal };
  const long = await reader.log(metadata.name, { ...options, ...FAILED_LOG });
  const log = long?.isCut ? await reader.log(metadata.name, { ...options, ...SHORT_FAILED_LOG }) : long;
  const error = log && findError(log.text, state);
  return error && { ...error, pod: metadata.name };
}

async function readKeptAttempts(reader: BestEffortReader, { job }: Facts): Promise<number[] | undefined> {
  const what = 'the kept logs';
  const configMap = await reader.get(what, ConfigMaps, keptLogsName(job.metadata));
  if (reader.unreadable.some((each) => each.what === what)) return undefined;
  return [
    ...new Set(Object.keys(configMap?.data ?? {}).flatMap((key) => parseKeptLogKey(key)?.attempt ?? [])),
  ];
}
