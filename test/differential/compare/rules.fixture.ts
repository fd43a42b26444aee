import { readFileSync } from 'node:fs';
import type { Difference } from './diff.fixture.ts';

/** One deliberate difference. `Context` is what the test knows about the case being compared. */
export interface Rule<Context> {
  /** The whole first cell of its row in docs/differences.md or docs/trainjob.md. Several rules may share a row. */
  readonly row: string;
  /** Tells apart the rules of one row. */
  readonly aspect?: string;
  /** True only for the documented case, and only if Muster's side has the documented value. */
  explains(difference: Difference, context: Context): boolean;
}

export interface Explanation<R> {
  readonly unexplained: Difference[];
  /** Each rule that was the first to explain some difference. */
  readonly applied: Set<R>;
}

export const nameOf = ({ row, aspect }: Pick<Rule<unknown>, 'row' | 'aspect'>) =>
  aspect ? `${row} (${aspect})` : row;

/** Matches differences against the rules, and counts how often each rule was needed. */
export class RuleSet<Context, R extends Rule<Context> = Rule<Context>> {
  readonly #uses: Map<R, number>;

  constructor(rules: readonly R[]) {
    this.#uses = new Map(rules.map((rule) => [rule, 0]));
  }

  /** This counts nothing, so it can be called repeatedly while the operators are still working. */
  explain(differences: readonly Difference[], context: Context): Explanation<R> {
    const rules = [...this.#uses.keys()];
    const explanation: Explanation<R> = { unexplained: [], applied: new Set() };
    for (const difference of differences) {
      const rule = rules.find((each) => each.explains(difference, context));
      if (rule) explanation.applied.add(rule);
      else explanation.unexplained.push(difference);
    }
    return explanation;
  }

  /** Counts the rules that a final state needed. */
  record({ applied }: Explanation<R>): void {
    for (const rule of applied) this.#uses.set(rule, (this.#uses.get(rule) ?? 0) + 1);
  }

  /** The rules that were never needed. Such a rule is out of date, or no generated case reaches it. */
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
