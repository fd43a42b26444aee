import type { Incident, TrainingRecord } from '@muster/crd-schema';
import { lastIncident } from './history.ts';

const MAX_NODES = 32;

/** An incident begins where its error was printed, even if a pod on another node exited first. */
export const nodeOf = (incident: Incident | undefined): string | undefined =>
  incident?.error?.node ?? incident?.first?.node;

/** `record` with its last incident counted against the node on which it began, unless that node is not to blame. */
export function withNodeFailure(given: TrainingRecord): TrainingRecord {
  const record = withoutDisprovedBlame(given);
  const { nodes = [] } = record;
  const last = lastIncident(record);
  const name = nodeOf(last);
  if (name === undefined || last?.blamesNoNode) return record;
  const before = nodes.find((node) => node.name === name);
  const counted = { ...before, name, failures: (before?.failures ?? 0) + 1 };
  // When the list is full, the least recent node is dropped.
  return { ...record, nodes: [...nodes.filter((node) => node !== before), counted].slice(-MAX_NODES) };
}

/**
 * An error that has occurred on two nodes is the program's. So if the last incident, which has not been counted yet,
 * shows that, the earlier incidents with that error no longer count against their nodes.
 */
export function withoutDisprovedBlame(record: TrainingRecord): TrainingRecord {
  const { history = [], nodes = [] } = record;
  const last = lastIncident(record);
  const same = history.filter(({ signature }) => signature !== undefined && signature === last?.signature);
  const isElsewhere = (incident: Incident): boolean =>
    !!incident.blamesNoNode || nodeOf(incident) !== nodeOf(last);
  if (!same.some(isElsewhere)) return record;

  const counted = same.filter((incident) => incident !== last && !incident.blamesNoNode);
  const countedOn = (name: string): number => counted.filter((incident) => nodeOf(incident) === name).length;
  const remaining = nodes
    .map((node) => ({ ...node, failures: node.failures - countedOn(node.name) }))
    .filter(({ failures }) => failures > 0);
  return {
    ...record,
    history: history.map((incident) =>
      same.includes(incident) ? { ...incident, blamesNoNode: true } : incident,
    ),
    nodes: remaining.length > 0 ? remaining : undefined,
  };
}
