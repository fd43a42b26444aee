import { MAX_REPLICAS, type ReplicaSpecs, type TrainingKind } from '@muster/crd-schema';
import type { Container, EnvVar } from '@muster/kubernetes-api/core/v1';
import { CommandError } from '../exit.ts';
import { sum } from '../report/summary.ts';
import type { JobCopy } from './copy.ts';

/** The values of the flags, as they were typed. */
export interface Changes {
  readonly image?: readonly string[];
  readonly env?: readonly string[];
  readonly replicas?: readonly string[];
}

/** Edits `copy`, or throws an error that names the flag. */
export function applyChanges(kind: TrainingKind, copy: JobCopy, changes: Changes): void {
  const pods = Object.values(copy.replicaSpecs).flatMap(({ template }) => template?.spec ?? []);
  const all = pods.flatMap(({ containers = [], initContainers = [] }) => [...containers, ...initContainers]);
  const main = pods.flatMap(({ containers = [] }) => {
    const named = (wanted: string | undefined) => containers.find(({ name }) => name === wanted);
    return named(copy.settings.mainContainer) ?? named(kind.mainContainer) ?? containers[0] ?? [];
  });
  for (const text of changes.image ?? []) setImage(text, main, all);
  for (const text of changes.env ?? []) setVariable(text, main);
  if (!changes.replicas) return;

  const before = copy.replicaSpecs;
  copy.replicaSpecs = changes.replicas.reduce(withCount, before);
  resizeGang(copy, before);
  resizeElasticRange(copy, before);
}

export function setImage(text: string, main: readonly Container[], all: readonly Container[]): void {
  const [, container, image] = /^(?:([^=]+)=)?([^\s=]+)$/.exec(text) ?? [];
  if (!image) throw new CommandError(`--image '${text}': write IMAGE or CONTAINER=IMAGE, with no spaces`);
  const chosen = container ? all.filter(({ name }) => name === container) : main;
  if (chosen.length === 0) {
    const names = [...new Set(all.map(({ name }) => name))].join(', ');
    throw new CommandError(`--image ${text}: there is no such container (the containers are ${names})`);
  }
  for (const each of chosen) each.image = image;
}

export function setVariable(text: string, containers: readonly Container[]): void {
  const [, name, value] = /^([A-Za-z_.][\w.-]*?)(?:=(.*)|-)$/s.exec(text) ?? [];
  if (!name)
    throw new CommandError(`--env '${text}': write KEY=VALUE to set a variable, or KEY- to remove one`);
  const has = ({ env = [] }: Container): boolean => env.some((each) => each.name === name);
  if (value === undefined && !containers.some(has))
    throw new CommandError(`--env ${text}: no main container sets ${name} in its env; leave the flag out`);
  const replacement: EnvVar[] = value === undefined ? [] : [{ name, value }];
  for (const container of containers) {
    const { env = [] } = container;
    // A variable keeps its place, since `$(NAME)` refers only to variables that come earlier.
    container.env = has(container)
      ? env.flatMap((each) => (each.name === name ? replacement : each))
      : [...env, ...replacement];
  }
}

export function parseCount(text: string): { asked: string; replicas: number } {
  const [, asked, digits] = /^([^=]+)=(\d+)$/.exec(text) ?? [];
  const replicas = Number(digits);
  if (!asked || replicas > MAX_REPLICAS)
    throw new CommandError(
      `--replicas '${text}': write TYPE=N with N up to ${MAX_REPLICAS}, such as worker=4`,
    );
  return { asked, replicas };
}

/** A count of 0 leaves the type out, since some kinds refuse a type with no replicas. */
function withCount(specs: ReplicaSpecs, text: string): ReplicaSpecs {
  const { asked, replicas } = parseCount(text);
  const types = Object.keys(specs);
  const type = types.find((each) => each.toLowerCase() === asked.toLowerCase());
  if (!type) throw new CommandError(`--replicas ${text}: the job's replica types are ${types.join(', ')}`);
  const changed = { ...specs, [type]: { ...specs[type], replicas } };
  return Object.fromEntries(Object.entries(changed).filter(([key]) => key !== type || replicas > 0));
}

const totalOf = (specs: ReplicaSpecs): number =>
  sum(Object.values(specs).map(({ replicas = 0 }) => replicas));

/** A gang that needed all pods still does. One that needs more pods than the job has would never be scheduled. */
function resizeGang(
  { runPolicy: { schedulingPolicy: gang }, replicaSpecs }: JobCopy,
  before: ReplicaSpecs,
): void {
  if (gang?.minAvailable === undefined) return;
  const total = totalOf(replicaSpecs);
  if (gang.minAvailable === totalOf(before)) gang.minAvailable = total;
  if (gang.minAvailable <= total) return;
  throw new CommandError(
    `--replicas: schedulingPolicy.minAvailable is ${gang.minAvailable}, so give at least that many replicas in all`,
  );
}

/** With fewer workers than its minimum the rendezvous never completes, and those beyond its maximum stay idle. */
function resizeElasticRange(
  { settings: { elasticPolicy: range }, replicaSpecs }: JobCopy,
  before: ReplicaSpecs,
): void {
  const [was, workers = 0] = [before, replicaSpecs].map((specs) => specs['Worker']?.replicas);
  const least = range?.minReplicas ?? range?.maxReplicas;
  if (!range || least === undefined || workers === was) return;
  const most = range.maxReplicas ?? least;
  if (least === was && most === was) Object.assign(range, { minReplicas: workers, maxReplicas: workers });
  else if (workers < least || workers > most)
    throw new CommandError(
      `--replicas: the elasticPolicy is for ${least} to ${most} workers, so give a count in that range`,
    );
}
