import { readFileSync } from 'node:fs';
import type { Difference } from './diff.fixture.ts';

/** One deliberate difference. `Context` is whatever the test knows about the case in hand. */
export interface Rule<Context> {
  /** The whole first cell of its row in the docs. Several rules may share a row. */
  readonly row: string;
  /** Tells apart the rules of one row. */
  readonly aspect?: string;
  /** True only for the documented case, and only if Muster's side has the documented value. */
  explains(difference: Difference, context: Context): boolean;
}

export interface Ruling<R> {
  readonly unexplained: Difference[];
  /** Each rule that was the first to explain some difference. */
  readonly applied: Set<R>;
}

export const nameOf = ({ row, aspect }: Pick<Rule<unknown>, 'row' | 'aspect'>) =>
  aspect ? `${row} (${aspect})` : row;

/** Judges differences, and remembers which rules were ever needed. */
export class Rulebook<Context, R extends Rule<Context> = Rule<Context>> {
  readonly #uses: Map<R, number>;

  constructor(rules: readonly R[]) {
    this.#uses = new Map(rules.map((rule) => [rule, 0]));
  }

  /** Counts nothing, so it can be asked again and again while the operators settle. */
  judge(differences: readonly Difference[], context: Context): Ruling<R> {
    const rules = [...this.#uses.keys()];
    const ruling: Ruling<R> = { unexplained: [], applied: new Set() };
    for (const difference of differences) {
      const rule = rules.find((each) => each.explains(difference, context));
      if (rule) ruling.applied.add(rule);
      else ruling.unexplained.push(difference);
    }
    return ruling;
  }

  /** Counts the ruling on a settled state. */
  record({ applied }: Ruling<R>): void {
    for (const rule of applied) this.#uses.set(rule, (this.#uses.get(rule) ?? 0) + 1);
  }

  /** Such a rule is either stale, or its case is never tried. */
  unused(): string[] {
    return [...this.#uses].filter(([, uses]) => uses === 0).map(([rule]) => nameOf(rule));
  }

  /** The rules that have no row in any table of this Markdown page. */
  undocumented(page: URL): string[] {
    const rows = new Set(
      readFileSync(page, 'utf8')
        .split('\n')
        .map((line) => /^\|(.*?)\|/.exec(line)?.[1]?.trim()),
    );
    return [...this.#uses.keys()].filter(({ row }) => !rows.has(row)).map(nameOf);
  }

  /** One line per rule, with the number of settled states that needed it. */
  summary(): string {
    return [...this.#uses].map(([rule, uses]) => `${String(uses).padStart(6)}  ${nameOf(rule)}`).join('\n');
  }
}
