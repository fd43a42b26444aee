// The training jobs of v1 and the shuffle services share Muster's webhook, so one switch moves both. mpi-operator has
// no webhook, and MPIJob v2beta1 has a Deployment of its own, so that is a separate switch with a separate state.

import { TakeoverError } from './error.ts';
import { groupOf } from './installation/groups.ts';
import type { Component } from './installation/muster.ts';
import type { OldDeployment } from './installation/old.ts';
import type { Part } from './report.ts';
import { isScaledUp } from './steps/scaling.ts';

export const PARTS: readonly Part[] = ['mpi-operator', 'others'];

export const partOf = (each: Parameters<typeof groupOf>[0]): Part =>
  groupOf(each) === 'mpi' ? 'mpi-operator' : 'others';

/** The Deployments of both sides, in both parts. */
export interface Sides {
  readonly old: readonly Omit<OldDeployment, 'wanted'>[];
  readonly components: readonly Component[];
}

/** Of one part, Muster's operators and the Go programs that they can replace. */
function rivalsIn(part: Part, { old, components }: Sides) {
  const operators = components.filter((each) => each.program !== 'webhook-server' && partOf(each) === part);
  return { operators, old: old.filter((each) => operators.some((own) => groupOf(own) === groupOf(each))) };
}

/** The part to take over if the user names none. `unfinished` are the parts whose last switch was interrupted. */
export function partToTakeOver(sides: Sides, unfinished: readonly Part[]): Part {
  const possible = PARTS.filter((part) => rivalsIn(part, sides).old.length > 0);
  const pending = possible.filter((part) => {
    const { old, operators } = rivalsIn(part, sides);
    return unfinished.includes(part) || old.some(isScaledUp) || !operators.every(isScaledUp);
  });
  const candidates = pending.length > 0 ? pending : possible;
  if (candidates.length > 1)
    throw new TakeoverError(
      'mpi-operator and the other Go operators are taken over one after the other; choose with --only mpi-operator or --only others',
    );
  // If nothing is possible, planning the part whose Go operator was found gives the most useful error.
  const found = PARTS.findLast((part) => sides.old.some((each) => partOf(each) === part));
  return candidates[0] ?? found ?? 'others';
}

/** The part to roll back if the user names none, given the parts that have a saved state. */
export function partToRollBack(saved: readonly Part[]): Part {
  if (saved.length > 1)
    throw new TakeoverError(
      'mpi-operator and the other Go operators are rolled back separately; choose with --only mpi-operator or --only others',
    );
  return saved[0] ?? 'others';
}

const MPI_PAUSED = 'trainingOperator.mpiPaused';

/**
 * The chart's values that match the cluster after a switch of one part. The other part's Go operator may be one that
 * only `--old` finds, or be stopped by an unfinished switch. So that part stays paused unless Muster already runs it.
 */
export function helmValuesAfter(
  direction: 'takeover' | 'rollback',
  part: Part,
  sides: Sides,
): Record<string, boolean | 'inherit'> {
  const isOurs = direction === 'takeover';
  const other = rivalsIn(part === 'others' ? 'mpi-operator' : 'others', sides).operators;
  if (other.length === 0) {
    if (part === 'others') return { paused: !isOurs };
    return isOurs ? { paused: false, [MPI_PAUSED]: 'inherit' } : { [MPI_PAUSED]: true };
  }
  const runs = (each: Part): boolean => (each === part ? isOurs : other.some(isScaledUp));
  // MPIJob follows `paused` whenever it can, so that `paused=true` stops all of Muster.
  const mpiPaused = runs('mpi-operator') === runs('others') ? 'inherit' : !runs('mpi-operator');
  return { paused: !runs('others'), [MPI_PAUSED]: mpiPaused };
}
