import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface RunEvent {
  readonly at: number;
  readonly event: 'started' | 'changed' | 'stopped';
  /** The applications whose data the server held from then on. */
  readonly applications: readonly string[];
}

interface Identity {
  /** Empty outside a pod. */
  readonly namespace: string;
  readonly pod: string;
  readonly id: string;
}

/** One server process, from its start. */
export interface ServerRun extends Identity {
  readonly startedAt: number;
  /** It was stopped, or the same pod has started again. A killed server logs no stop, so it needs that successor. */
  readonly ended: boolean;
  /** What it holds, or held when it ended. */
  readonly applications: readonly string[];
  readonly history: readonly RunEvent[];
}

export type LogEvent = (event: RunEvent['event'], applications: readonly string[]) => void;

/** Each line is written before the change is answered, so that even SIGKILL loses none. */
export function openRunLog(directory: string, identity: Identity): LogEvent {
  mkdirSync(directory, { recursive: true });
  const name = [identity.namespace, identity.pod, Date.now()].join('_');
  const file = join(directory, `${encodeURIComponent(name)}.jsonl`);
  return (event, applications) =>
    appendFileSync(file, `${JSON.stringify({ ...identity, at: Date.now(), event, applications })}\n`);
}

/** Every server that has ever written to the directory, oldest first. */
export function readServerRuns(directory: string): ServerRun[] {
  const files = existsSync(directory) ? readdirSync(directory).filter((name) => name.endsWith('.jsonl')) : [];
  const runs = files.flatMap((name) => readRun(join(directory, name)) ?? []);
  runs.sort((a, b) => a.startedAt - b.startedAt);
  return runs.map((run, index) => {
    const later = runs.slice(index + 1);
    const replaced = later.some(({ namespace, pod }) => namespace === run.namespace && pod === run.pod);
    return { ...run, ended: run.ended || replaced };
  });
}

/** The servers that ended while they held an application. After a safe drain there are none. */
export function runsThatLostData(directory: string): ServerRun[] {
  return readServerRuns(directory).filter(({ ended, applications }) => ended && applications.length > 0);
}

function readRun(file: string): ServerRun | undefined {
  // What follows the last line break is still being written.
  const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
  const records = lines.map((line) => JSON.parse(line) as Identity & RunEvent);
  const [first, last] = [records[0], records.at(-1)];
  if (!first || !last) return undefined;
  return {
    namespace: first.namespace,
    pod: first.pod,
    id: first.id,
    startedAt: first.at,
    ended: last.event === 'stopped',
    applications: last.applications,
    history: records.map(({ at, event, applications }) => ({ at, event, applications })),
  };
}
