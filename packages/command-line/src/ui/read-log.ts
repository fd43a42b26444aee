import { hasStatus } from '@muster/kube-client';
import { nameOf, replicaTypesOf } from '../cluster/replica-filter.ts';
import { chooseContainer, type Replica } from '../cluster/replica.ts';
import type { JobWorkload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { explain } from '../explain.ts';
import { entriesOf, type LogEntry } from '../logs/entries.ts';
import { keptEntries, readKeptLogs } from '../logs/kept-logs.ts';
import { whyNotKept } from '../logs/missing-log.ts';
import {
  CRASHED_RUN_LOST,
  entriesOfAttempt,
  latestEntries,
  type ReadRun,
  withoutRepeats,
} from '../logs/wrapped-log.ts';
import type { JobReport } from '../report/job.ts';
import { outcomeOf } from '../report/state.ts';
import type { WorkloadRead } from './read-workload.ts';
import { Refusal } from './refusal.ts';
import type { LogReply } from './replies.ts';

const MAX_LINES = 1000;
const MAX_LINE_LENGTH = 4000;

export interface LogQuery {
  /** Such as `worker-3`. */
  readonly replica: string;
  readonly attempt?: string;
  readonly container?: string;
  readonly previous?: string;
}

/** The end of one replica's log. A pod is found only among the workload's own, and never by a name in the query. */
export async function readLog(context: Context, read: WorkloadRead, query: LogQuery): Promise<LogReply> {
  const { workload, reply, pods } = read;
  const { replica, attempt } = query;
  const pod = pods?.get(replica);
  // A TrainJob's replica types may have a `-`, so the form of the parameter does not tell a replica from a pod's name.
  const types = replicaTypesOf(workload);
  if (!pod && !types.includes(replica.replace(/-\d+$/, '')))
    throw new Refusal(
      400,
      `The parameter replica must be an index after one of the types ${types.join(', ')}.`,
    );
  if (workload.type === 'job' && reply.type === 'job') {
    if (pod) return readJobPod(context, workload, reply.status, pod, query);
    // As in `logs`, a finished job's pod that has been deleted gives way to what was kept of it.
    const isKeptOnly = outcomeOf(workload) && reply.status.keptLogs?.includes(reply.status.attempt);
    if (attempt || isKeptOnly)
      return readKept(context, workload, reply.status, replica, Number(attempt ?? reply.status.attempt));
  } else if (attempt) throw new Refusal(400, 'A shuffle service has no attempts.');
  if (!pod) return { replica, lines: [], problem: pods ? 'it has no pod' : 'its pods could not be listed' };
  return readPod(context, pod, undefined, query);
}

/** A pod that restarts in place may still have an earlier attempt's lines, and may have lost those of its last crash. */
async function readJobPod(
  context: Context,
  job: JobWorkload,
  report: JobReport,
  pod: Replica,
  query: LogQuery,
): Promise<LogReply> {
  const { mainContainer } = job.kind;
  const kept = (attempt: number) => readKept(context, job, report, query.replica, attempt);
  if (query.attempt) {
    const attempt = Number(query.attempt);
    if (!chooseContainer(pod, query.container, mainContainer)?.instruction) return kept(attempt);
    const part = await readPod(context, pod, mainContainer, query);
    return part.lines.length > 0 ? { ...part, attempt } : kept(attempt);
  }
  const live = await readPod(context, pod, mainContainer, query);
  if (live.problem !== CRASHED_RUN_LOST) return live;
  const crashed = await kept(report.history.at(-1)?.attempt ?? 1);
  return crashed.lines.length > 0 ? crashed : live;
}

async function readPod(
  { client }: Context,
  pod: Replica,
  mainContainer: string | undefined,
  { replica, attempt, container, previous }: LogQuery,
): Promise<LogReply> {
  const containers = pod.containers.map(({ name }) => name);
  const run = chooseContainer(pod, container, mainContainer);
  if (!run) return { replica, containers, lines: [], problem: `its containers are ${containers.join(', ')}` };
  const none = (problem: string): LogReply => ({
    replica,
    containers,
    container: run.name,
    lines: [],
    problem,
  });
  if (!run.hasRun) return none(`the container has not started (${pod.state})`);
  if (previous && run.restarts === 0) return none('the container has not restarted');

  const { namespace, name } = pod.metadata;
  // An earlier attempt's lines are not the last of the log, so all of it is read for those.
  const options = { container: run.name, timestamps: true, tailLines: attempt ? undefined : MAX_LINES };
  const read: ReadRun = (previous) => entriesOf(client.logs({ namespace, name }, { ...options, previous }));
  let problem: string | undefined;
  const log =
    run.instruction && attempt
      ? entriesOfAttempt(read, run, Number(attempt), run.instruction.attempt)
      : run.instruction && !previous
        ? latestEntries(read, run, () => (problem = CRASHED_RUN_LOST))
        : read(Boolean(previous));
  const isShown = run.instruction ? withoutRepeats() : () => true;
  let lines: LogReply['lines'] = [];
  let count = 0;
  try {
    for await (const entries of log) {
      count += entries.length;
      lines = [...lines, ...entries.filter(isShown).map(lineOf)].slice(-MAX_LINES);
    }
  } catch (error) {
    if (hasStatus(error, 403)) return none(`you may not get pods/log in namespace ${namespace}`);
    return none(hasStatus(error, 404) ? 'its pod has been deleted' : explain(error));
  }
  if (problem) return none(problem);
  return { replica, containers, container: run.name, lines, isCut: count >= MAX_LINES };
}

async function readKept(
  context: Context,
  job: JobWorkload,
  report: JobReport,
  replica: string,
  attempt: number,
): Promise<LogReply> {
  const { logs, problem } = await readKeptLogs(context, job);
  const ofAttempt = logs.filter((log) => log.attempt === attempt);
  const log = ofAttempt.find((each) => nameOf(each) === replica);
  const about = { replica, attempt, kept: ofAttempt.map(nameOf) };
  if (!log) return { ...about, lines: [], problem: problem ?? whyNotKept(report, attempt, logs) };
  return { ...about, lines: (await keptEntries(log)).slice(-MAX_LINES).map(lineOf), isCut: true };
}

function lineOf({ stamp, text }: LogEntry): LogReply['lines'][number] {
  return { stamp, text: text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text };
}
