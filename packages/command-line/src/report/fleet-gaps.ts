// What a listing of a fleet does not show, so that no row passes for more than it is.

import { TrainingAnnotation } from '@muster/crd-schema';
import { DEFAULT_KINDS } from '../cluster/kinds.ts';
import { scopeOf } from '../cluster/list-workloads.ts';
import type { Context } from '../context.ts';
import { attentionOf } from '../fleet/attention.ts';
import { countUncheckedForHangs, type Fleet } from '../fleet/fleet.ts';
import { plural, someOf } from '../terminal/text.ts';

export function uncheckedForHangsNote(count: number): string {
  const { stallTimeoutMs, stallAction } = TrainingAnnotation;
  return `The logs of ${plural(count, 'running job')} were not read, so a hang there would not show. With ${stallTimeoutMs} and ${stallAction}: report as defaults, the operator checks every job.`;
}

/** For `get`, which has already warned of the kinds that it may not list. */
export function warnOfFleetGaps(context: Context, fleet: Fleet): void {
  const { output } = context;
  const unseen = fleet.unseen.filter(({ what }) => !DEFAULT_KINDS.some((kind) => kind.plural === what));
  const others = unseen.filter(({ what, why }) => what !== 'pods' || why !== 'forbidden');
  if (others.length < unseen.length)
    output.warn(`you may not list pods ${scopeOf(fleet.namespace)}, so counts come from the status alone`);
  const things = others.map(({ what, why }) => `${what} (${why})`);
  if (things.length > 0) output.warn(`the causes were found without ${someOf(things, Infinity)}`);

  const silent = fleet.entries.filter((entry) => attentionOf(entry, context.now()).attention === 'silent');
  const why = `kubectl muster why ${fleet.namespace === undefined ? '-A' : `-n ${fleet.namespace}`}`;
  if (silent.length > 0)
    output.warn(
      `${plural(silent.length, 'Healthy job')} may hang, having written nothing for a long time; see '${why}'`,
    );
  const unchecked = countUncheckedForHangs(fleet);
  if (unchecked > 0) output.note(uncheckedForHangsNote(unchecked));
}
