import { CAUSES } from '@muster/diagnosis';
import { labelOf, storedObjectOf, type Workload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import type { DataFormat } from '../terminal/data.ts';
import { columnWidths, table } from '../terminal/table.ts';
import { sortBy, type SortOrder } from './sort.ts';
import { type Layout, type ListedSummary, summaryHeader, summaryRow } from './summary.ts';

export interface ListingOptions {
  readonly output?: DataFormat | 'name' | 'wide';
  readonly allNamespaces?: boolean;
  readonly headers: boolean;
  readonly sortBy?: SortOrder;
  /** Only the workloads whose outlook is `stuck`. */
  readonly stuck?: boolean;
}

export interface ListedWorkload {
  readonly workload: Workload;
  readonly summary: ListedSummary;
}

const DELETED = { state: 'Deleted', ready: 0, cause: 'Deleting', outlook: 'waiting' } as const;

/** Prints workloads in the format asked for: all at once, or change by change under one header. */
export class Listing {
  readonly #context: Context;
  readonly #options: ListingOptions;
  readonly #layout: Layout;
  readonly #data: DataFormat | undefined;
  #printed = new Map<string, ListedWorkload>();
  #widths: number[] | undefined;

  constructor(context: Context, options: ListingOptions) {
    const { output, allNamespaces = false } = options;
    this.#context = context;
    this.#options = options;
    this.#layout = { withNamespace: allNamespaces, isWide: output === 'wide' };
    this.#data = output === 'name' || output === 'wide' ? undefined : output;
  }

  get isData(): boolean {
    return this.#data !== undefined;
  }

  get needsDiagnosis(): boolean {
    const { stuck = false, sortBy: order } = this.#options;
    return this.#isTable || stuck || order?.needsDiagnosis === true;
  }

  get #isTable(): boolean {
    return !this.isData && this.#options.output !== 'name';
  }

  readonly isSelected = ({ summary }: ListedWorkload): boolean =>
    !this.#options.stuck || summary.outlook === 'stuck';

  /** `isOne` prints a lone object without a List around it, as kubectl does. */
  printAll(entries: readonly ListedWorkload[], isOne: boolean): void {
    const order = this.#options.sortBy;
    const sorted = order ? sortBy(order, entries.toSorted(byName)) : entries.toSorted(byName);
    if (!this.#data) return this.#printRows(sorted);
    const items = sorted.map(objectOf);
    this.#context.output.data(isOne ? items[0] : { apiVersion: 'v1', kind: 'List', items }, this.#data);
  }

  printChanges(entries: readonly ListedWorkload[]): void {
    const before = this.#printed;
    const present = new Set(entries.map(uidOf));
    this.#printed = new Map(entries.filter(this.isSelected).map((entry) => [uidOf(entry), entry]));
    const changed = entries.filter((entry) => {
      const old = before.get(uidOf(entry));
      // A last row shows that a job is no longer stuck. A name or an object could not, and would pass for a stuck one.
      if (!this.isSelected(entry)) return old !== undefined && this.#isTable;
      return !old || (old !== entry && this.#changeKey(old) !== this.#changeKey(entry));
    });
    const gone = [...before]
      .filter(([uid]) => !present.has(uid))
      .map(([, entry]) => ({ ...entry, summary: { ...entry.summary, ...DELETED } }));
    const rows = [...gone, ...changed.sort(byName)];
    if (!this.#data) return this.#printRows(rows);
    for (const entry of rows) {
      if (this.#data === 'yaml') this.#context.output.print(['---']);
      this.#context.output.data(objectOf(entry), this.#data);
    }
  }

  /** A row is printed again only when this key changes. It leaves out the age, which changes all the time. */
  #changeKey({ workload, summary }: ListedWorkload): string {
    return this.isData
      ? workload.object.metadata.resourceVersion
      : JSON.stringify(summaryRow(summary, this.#layout, 0));
  }

  #printRows(entries: readonly ListedWorkload[]): void {
    const { output } = this.#context;
    if (entries.length === 0) return;
    if (this.#options.output === 'name') {
      // The kind is qualified with its group, since other kubectl commands may read this output.
      const group = ({ kind }: Workload): string => kind.apiVersion.replace(/\/.*/, '');
      return output.print(
        entries.map(({ workload }) => labelOf(workload).replace('/', `.${group(workload)}/`)),
      );
    }
    const rows = entries.map(({ summary }) => summaryRow(summary, this.#layout, this.#context.now()));
    if (!this.#widths && this.#options.headers) rows.unshift(summaryHeader(this.#layout));
    this.#widths = columnWidths(rows, this.#widths ?? this.#roomForStates());
    output.print(table(rows, this.#widths));
    for (const { workload, summary } of entries) {
      if (summary.damage) output.warn(`${labelOf(workload)}: ${summary.damage}`);
    }
  }

  /** In a watch, reserves room for the longest state and cause, so that later rows stay aligned. */
  #roomForStates(): number[] {
    if (this.#printed.size === 0) return [];
    const room = {
      STATE: 'Terminating'.length,
      CAUSE: Math.max(...Object.keys(CAUSES).map(({ length }) => length)),
    };
    return summaryHeader(this.#layout).map((title) =>
      title === 'STATE' || title === 'CAUSE' ? room[title] : 0,
    );
  }
}

const uidOf = ({ workload }: ListedWorkload): string => workload.object.metadata.uid;
const keyOf = ({ summary: { namespace, name, kind } }: ListedWorkload): string =>
  `${namespace} ${name} ${kind}`;
const byName = (a: ListedWorkload, b: ListedWorkload): number => (keyOf(a) < keyOf(b) ? -1 : 1);

function objectOf({ workload }: ListedWorkload): object {
  const [{ kind }, object] = [workload, storedObjectOf(workload)];
  const { managedFields, ...metadata } = object.metadata;
  return { apiVersion: kind.apiVersion, kind: kind.kind, ...object, metadata };
}
