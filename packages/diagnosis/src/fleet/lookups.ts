// What no list shows: logs, and the object that holds a name. These take requests for each job, so only a fixed number of
// jobs get them, however large the fleet.

import type { KubeClient } from '@muster/kube-client';
import { diagnose } from '../diagnose.ts';
import type { JobEvidence, LogTail } from '../evidence.ts';
import { BestEffortReader } from '../gather/best-effort-reader.ts';
import { findNameHolder } from '../gather/job.ts';
import { endsWithError, podsToTail, readLoggedErrors, readLogTails, readTail } from '../gather/logs.ts';
import { type Facts, factsOf } from '../job/facts.ts';
import { notableSilenceMs } from '../job/stalls.ts';
import { onlyRepeats } from '../logs/stopped-progress.ts';
import { type BriefDiagnosis, briefOf } from './brief-diagnosis.ts';
import type { ListedEvidence } from './gather.ts';

const MAX_NAME_LOOKUPS = 20;
const MAX_CRASHED_JOBS = 10;
/** Each takes one request. */
const MAX_FIRST_LOOKS = 20;
/** Each takes a request for every replica in the sample that `gatherJob` reads. */
const MAX_FULL_LOOKS = 5;
/** A listing should not wait long for a node that does not answer. */
const DEADLINE_MS = 3000;

/** A job's diagnosis, with what a lookup has added to its evidence. */
export interface LookupResult {
  readonly listed: ListedEvidence;
  readonly diagnosis: BriefDiagnosis;
  /** Its logs were read, so a hang that they show is in the diagnosis. */
  readonly isCheckedForHang?: boolean;
}

/** One job's lookups. */
class Lookup {
  readonly listed: ListedEvidence;
  readonly evidence: JobEvidence;
  readonly reader: BestEffortReader;

  constructor(client: KubeClient, listed: ListedEvidence, evidence: JobEvidence) {
    this.listed = listed;
    this.evidence = evidence;
    this.reader = new BestEffortReader(client, evidence.job.metadata.namespace);
  }

  result(found: Partial<JobEvidence>, now: number): LookupResult {
    const unseen = [...(this.evidence.unseen ?? []), ...this.reader.unreadable];
    return { listed: this.listed, diagnosis: briefOf(diagnose({ ...this.evidence, ...found, unseen }, now)) };
  }
}

function lookupsFor(client: KubeClient, jobs: readonly ListedEvidence[], most: number): Lookup[] {
  return jobs
    .slice(0, most)
    .flatMap((listed) => ('job' in listed.evidence ? [new Lookup(client, listed, listed.evidence)] : []));
}

/** A job whose lookup throws keeps the diagnosis that the lists gave it, and does not cost the others theirs. */
async function fulfilled<T>(lookups: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(lookups)).flatMap((each) =>
    each.status === 'fulfilled' ? [each.value] : [],
  );
}

/** Looks for an object that holds a name, for the jobs that lack a pod. `workloads` has the most important first. */
export function findNameHolders(
  client: KubeClient,
  workloads: readonly ListedEvidence[],
  now: () => number,
): Promise<LookupResult[]> {
  // A gang scheduler's queue may hold hundreds of jobs that rightly have no pods.
  const likelihood = ({ contestedName, diagnosis }: ListedEvidence): number =>
    contestedName?.isReported ? 2 : Number(diagnosis.cause !== 'WaitingForGang');
  const jobs = workloads.filter((each) => each.contestedName).sort((a, b) => likelihood(b) - likelihood(a));
  return fulfilled(
    lookupsFor(client, jobs, MAX_NAME_LOOKUPS).map(async (lookup) => {
      const { contestedName } = lookup.listed;
      const holder =
        contestedName && (await findNameHolder(lookup.reader, lookup.evidence.job, contestedName));
      return lookup.result({ holder }, now());
    }),
  );
}

/** Reads the errors of crashed jobs, and looks for hangs in healthy ones. `workloads` has the most important first. */
export async function readFleetLogs(
  client: KubeClient,
  workloads: readonly ListedEvidence[],
  now: () => number,
): Promise<LookupResult[]> {
  const hasFailed = ({ diagnosis }: ListedEvidence): number => Number(diagnosis.outlook === 'failed');
  const crashed = workloads
    .filter((each) => each.hasUnexplainedCrash && each.diagnosis.outlook !== 'fine')
    .sort((a, b) => hasFailed(a) - hasFailed(b));
  const running = workloads
    .filter((each) => 'job' in each.evidence && each.diagnosis.cause === 'Healthy')
    .filter((each) => each.stallDetection !== 'progress')
    .sort((a, b) => Number(!!a.stallDetection) - Number(!!b.stallDetection));
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const [errors, hangs] = await Promise.all([
    fulfilled(
      lookupsFor(client, crashed, MAX_CRASHED_JOBS).map(async (lookup) => {
        const loggedErrors = await readLoggedErrors(lookup.reader, factsOf(lookup.evidence, now()), signal);
        return lookup.result({ loggedErrors }, now());
      }),
    ),
    findHangs(lookupsFor(client, running, MAX_FIRST_LOOKS), now),
  ]);
  return [...errors, ...hangs];
}

/** A job whose first replica writes new lines has no hang that `diagnose` would name, so that log is read first. */
async function findHangs(lookups: readonly Lookup[], now: () => number): Promise<LookupResult[]> {
  const firstSignal = AbortSignal.timeout(DEADLINE_MS);
  const looks = await fulfilled(
    lookups.map(async (lookup) => {
      const facts = factsOf(lookup.evidence, now());
      const [pod] = podsToTail(facts);
      const tail = pod && (await readTail(lookup.reader, facts, pod, firstSignal));
      return { lookup, facts, tail, suspicion: tail ? suspicionOf(tail, facts) : 0 };
    }),
  );
  const suspects = looks.filter(({ suspicion }) => suspicion > 0).sort((a, b) => b.suspicion - a.suspicion);
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const examined = await fulfilled(
    suspects.slice(0, MAX_FULL_LOOKS).map(async ({ lookup, facts }) => {
      const logTails = await readLogTails(lookup.reader, facts, signal);
      return { ...lookup.result({ logTails }, now()), isCheckedForHang: !!logTails?.read.length };
    }),
  );
  const others = looks
    .filter(({ suspicion }) => suspicion === 0)
    .map(({ lookup, tail }) => ({ ...lookup.result({}, now()), isCheckedForHang: !!tail }));
  return [...examined, ...others];
}

/** 0 for a log that shows progress. Silence ranks lowest, since many healthy jobs are quiet. */
function suspicionOf(tail: LogTail, { policy, now }: Facts): number {
  const lines = tail.lines.filter(({ text }) => text !== '');
  // A heartbeat that has only just begun follows lines of progress, so the last few are also looked at alone.
  if (endsWithError(tail) || onlyRepeats(lines) || onlyRepeats(lines.slice(-3))) return 3;
  const last = lines.at(-1);
  if (!last) return 1;
  return now - Date.parse(last.at) >= notableSilenceMs(policy) ? 2 : 0;
}
