import type { ReplicaRef } from './replica.ts';

/** Each replica type begins a row. A row holds the indexes from a multiple of `columns`, so an index is easy to read off. */
export function rowsOf<T extends ReplicaRef>(replicas: readonly T[], columns: number): T[][] {
  const rows = new Map<string, T[]>();
  for (const replica of replicas) {
    const key = `${replica.type} ${Math.floor(replica.index / columns)}`;
    rows.set(key, [...(rows.get(key) ?? []), replica]);
  }
  return [...rows.values()];
}

const PAGE_ROWS = 10;

/** Where a key leads from this cell, or `undefined` if the grid has no use for the key. It stops at the edges. */
export function move<T>(rows: readonly (readonly T[])[], from: T, key: string, toEnd = false): T | undefined {
  const at = rows.findIndex((each) => each.includes(from));
  const [row = [], all] = [rows[at], rows.flat()];
  const down = (steps: number): T | undefined => {
    const target = rows[Math.max(0, Math.min(at + steps, rows.length - 1))];
    return target?.[row.indexOf(from)] ?? target?.at(-1);
  };
  switch (key) {
    case 'ArrowLeft':
      return all[all.indexOf(from) - 1] ?? from;
    case 'ArrowRight':
      return all[all.indexOf(from) + 1] ?? from;
    case 'ArrowUp':
      return down(-1);
    case 'ArrowDown':
      return down(1);
    case 'PageUp':
      return down(-PAGE_ROWS);
    case 'PageDown':
      return down(PAGE_ROWS);
    case 'Home':
      return (toEnd ? all : row)[0];
    case 'End':
      return (toEnd ? all : row).at(-1);
    default:
      return undefined;
  }
}
