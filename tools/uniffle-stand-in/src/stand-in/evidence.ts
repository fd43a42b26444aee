import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Witnessed {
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
export interface Life extends Identity {
  readonly startedAt: number;
  /** It was stopped, or the same pod has started again. A killed server with no successor cannot say. */
  readonly ended: boolean;
  /** What it holds, or held when it went. */
  readonly applications: readonly string[];
  readonly history: readonly Witnessed[];
}

export type Witness = (event: Witnessed['event'], applications: readonly string[]) => void;

/** Each line is written before the change is answered, so that even SIGKILL loses none. */
export function witnessIn(directory: string, identity: Identity): Witness {
  mkdirSync(directory, { recursive: true });
  const name = [identity.namespace, identity.pod, Date.now()].join('_');
  const file = join(directory, `${encodeURIComponent(name)}.jsonl`);
  return (event, applications) =>
    appendFileSync(file, `${JSON.stringify({ ...identity, at: Date.now(), event, applications })}\n`);
}

/** Every server that has ever written to the directory, oldest first. */
export function readEvidence(directory: string): Life[] {
  const files = existsSync(directory) ? readdirSync(directory).filter((name) => name.endsWith('.jsonl')) : [];
  const lives = files.flatMap((name) => readLife(join(directory, name)) ?? []);
  lives.sort((a, b) => a.startedAt - b.startedAt);
  return lives.map((life, index) => {
    const later = lives.slice(index + 1);
    const replaced = later.some(({ namespace, pod }) => namespace === life.namespace && pod === life.pod);
    return { ...life, ended: life.ended || replaced };
  });
}

/** The servers that went while they held an application. After a safe drain there are none. */
export function casualties(directory: string): Life[] {
  return readEvidence(directory).filter(({ ended, applications }) => ended && applications.length > 0);
}

function readLife(file: string): Life | undefined {
  // What follows the last line break is still being written.
  const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
  const records = lines.map((line) => JSON.parse(line) as Identity & Witnessed);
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
