import { formatRanges, MAX_REPLICAS } from '@muster/crd-schema';
import type { Replica } from '../cluster/replica.ts';
import { type Line, styled } from '../terminal/line.ts';
import { type Row, table } from '../terminal/table.ts';
import { plural } from '../terminal/text.ts';
import { stateSpan } from './state.ts';
import { sum } from './summary.ts';

/** The replicas of one type that are in one state. */
export interface StateReport {
  readonly state: string;
  readonly count: number;
  /** Ranges, such as `0-4,7`. */
  readonly indexes: string;
  readonly restarts: number;
  readonly nodes: readonly string[];
}

export interface TypeReport {
  readonly type: string;
  readonly wanted: number;
  readonly ready: number | undefined;
  /** Empty when pods cannot be listed. */
  readonly states: readonly StateReport[];
}

const NO_POD = 'NoPod';
const RANGES_SHOWN = 6;

/** `succeeded` names the indexes that have done their work, whether or not their pods are still there. */
export function reportType(
  type: string,
  wanted: number,
  replicas: readonly Replica[],
  succeeded?: ReadonlySet<number>,
): TypeReport {
  const own = replicas.filter((replica) => replica.type === type.toLowerCase());
  const taken = new Set(own.map(({ index }) => index));
  const podless = Array.from({ length: Math.min(wanted, MAX_REPLICAS) }, (_, index) => index)
    .filter((index) => !taken.has(index))
    .map((index) => ({
      index,
      state: succeeded?.has(index) ? 'Succeeded' : NO_POD,
      restarts: 0,
      node: undefined,
    }));
  const all = [...own, ...podless].sort((a, b) => a.index - b.index);
  const states = [...new Set(all.map(({ state }) => state))].map((state) => {
    const inState = all.filter((each) => each.state === state);
    return {
      state,
      count: inState.length,
      indexes: formatRanges(new Set(inState.map(({ index }) => index))),
      restarts: sum(inState.map(({ restarts }) => restarts)),
      nodes: [...new Set(inState.flatMap(({ node }) => node ?? []))],
    };
  });
  const ready = own.filter(({ isReady }) => isReady).length;
  return { type, wanted, ready, states: states.sort((a, b) => b.count - a.count) };
}

export function replicaLines(types: readonly TypeReport[]): Line[] {
  const rows = types.flatMap(({ type, wanted, ready = '?', states }): Row[] => {
    const lead = [type, `${ready}/${wanted}`];
    if (states.length === 0) return [lead];
    return states.map(({ state, count, indexes, restarts, nodes }, at) => [
      ...(at === 0 ? lead : ['', '']),
      state === NO_POD ? styled('dim', state) : stateSpan(state),
      `${count}`,
      abridge(indexes),
      `${restarts}`,
      nodes.length > 2 ? plural(nodes.length, 'node') : nodes.join(','),
    ]);
  });
  const header = ['TYPE', 'READY', 'STATE', 'COUNT', 'INDEXES', 'RESTARTS', 'NODES'];
  const columns = Math.max(2, ...rows.map((row) => row.length));
  return table([header.slice(0, columns).map((title) => styled('bold', title)), ...rows]);
}

export function abridge(indexes: string): string {
  const ranges = indexes.split(',');
  return ranges.length > RANGES_SHOWN
    ? [...ranges.slice(0, RANGES_SHOWN - 2), '...', ranges.at(-1)].join(',')
    : indexes;
}
