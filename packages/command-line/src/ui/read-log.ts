import { hasStatus } from '@muster/kube-client';
import { nameOf } from '../cluster/replica-filter.ts';
import { chooseContainer, type Replica } from '../cluster/replica.ts';
import type { JobWorkload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { explain } from '../explain.ts';
import { entriesOf, type LogEntry } from '../logs/entries.ts';
import { keptEntries, readKeptLogs } from '../logs/kept-logs.ts';
import { whyNotKept } from '../logs/missing-log.ts';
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
  if (workload.type === 'job' && reply.type === 'job') {
    // As in `logs`, a finished job's pod that has been deleted gives way to what was kept of it.
    const isKeptOnly = !pod && outcomeOf(workload) && reply.status.keptLogs?.includes(reply.status.attempt);
    if (attempt || isKeptOnly)
      return readKept(context, workload, reply.status, replica, Number(attempt ?? reply.status.attempt));
  } else if (attempt) throw new Refusal(400, 'A shuffle service has no attempts.');
  if (!pod) return { replica, lines: [], problem: pods ? 'it has no pod' : 'its pods could not be listed' };
  const main = workload.type === 'job' ? workload.kind.mainContainer : undefined;
  return readPod(context, pod, main, query);
}

async function readPod(
  { client }: Context,
  pod: Replica,
  mainContainer: string | undefined,
  { replica, container, previous }: LogQuery,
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
  const options = {
    container: run.name,
    previous: Boolean(previous),
    timestamps: true,
    tailLines: MAX_LINES,
  };
  let lines: LogReply['lines'] = [];
  try {
    for await (const entries of entriesOf(client.logs({ namespace, name }, options)))
      lines = [...lines, ...entries.map(lineOf)].slice(-MAX_LINES);
  } catch (error) {
    if (hasStatus(error, 403)) return none(`you may not get pods/log in namespace ${namespace}`);
    return none(hasStatus(error, 404) ? 'its pod has been deleted' : explain(error));
  }
  return { replica, containers, container: run.name, lines, isCut: lines.length === MAX_LINES };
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
