import { parseQuantity } from '@muster/kubernetes-api';
import type { JsonValue } from 'jsonpath-rfc9535';
import { storedObjectOf, type Workload } from '../cluster/workload.ts';
import { CommandError } from '../exit.ts';
import { parsePath } from '../jsonpath/path.ts';
import type { ListedSummary } from './summary.ts';

interface Sortable {
  readonly workload: Workload;
  readonly summary: ListedSummary;
}

type SortKey = string | number | boolean | undefined;

/** What `--sort-by` names. */
export interface SortOrder {
  readonly text: string;
  readonly needsDiagnosis: boolean;
  keyOf(entry: Sortable): SortKey;
}

const COLUMNS = new Map<string, (summary: ListedSummary) => SortKey>([
  ['namespace', ({ namespace }) => namespace],
  ['name', ({ name }) => name],
  ['kind', ({ kind }) => kind],
  ['state', ({ state }) => state],
  ['ready', ({ ready }) => ready],
  ['restarts', ({ restarts }) => restarts],
  ['age', ({ createdAt }) => createdAt && -Date.parse(createdAt)],
  ['message', ({ message }) => message],
  ['cause', ({ cause }) => cause],
  ['accelerators', ({ accelerators }) => accelerators],
]);

export const SORT_COLUMNS = [...COLUMNS.keys()];

/** Takes a column's name, or a path whose braces and first dot may be left out. Throws `SyntaxError`. */
export function parseSortOrder(text: string): SortOrder {
  const name = text.toLowerCase();
  const column = COLUMNS.get(name);
  if (column) {
    const needsDiagnosis = ['ready', 'restarts', 'cause', 'accelerators'].includes(name);
    return { text, needsDiagnosis, keyOf: ({ summary }) => column(summary) };
  }
  const path = parsePath(text.replace(/^\{(.*)\}$/s, '$1').replace(/^(?=\w)/, '.'));
  return {
    text,
    needsDiagnosis: false,
    keyOf({ workload }) {
      const key = path(storedObjectOf(workload) as unknown as JsonValue)[0] ?? undefined;
      if (typeof key !== 'object') return key;
      throw new CommandError(`--sort-by ${text} is a list or an object; name one field of it`);
    },
  };
}

/** Sorts in ascending order. Entries that lack the field come first, and equal ones keep their order. */
export function sortBy<T extends Sortable>(order: SortOrder, entries: readonly T[]): T[] {
  const keyed = entries.map((entry) => ({ entry, key: order.keyOf(entry) }));
  const isColumn = COLUMNS.has(order.text.toLowerCase());
  if (!isColumn && keyed.length > 0 && keyed.every(({ key }) => key === undefined)) {
    throw new CommandError(
      `--sort-by ${order.text} is a field of none of these objects; give a path such as .metadata.creationTimestamp, or one of ${SORT_COLUMNS.join(', ')}`,
    );
  }
  return keyed.sort((a, b) => compare(a.key, b.key)).map(({ entry }) => entry);
}

/** As in kubectl, `500Mi` comes before `1Gi`, and other strings are compared character by character. */
function compare(a: SortKey, b: SortKey): number {
  if (a === undefined || b === undefined) return Number(a !== undefined) - Number(b !== undefined);
  if (typeof a !== 'string' && typeof b !== 'string') return Number(a) - Number(b);
  const [first, second] = [parseQuantity(a), parseQuantity(b)];
  if (first && second) return Number(first.nanos - second.nanos);
  return Number(String(a) > String(b)) - Number(String(a) < String(b));
}
