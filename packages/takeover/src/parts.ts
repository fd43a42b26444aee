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

/** The chart's values that match the cluster after a switch of one part, and keep the other part as it is. */
export function helmValuesAfter(
  direction: 'takeover' | 'rollback',
  part: Part,
  sides: Sides,
): Record<string, boolean | 'inherit'> {
  const other = rivalsIn(part === 'others' ? 'mpi-operator' : 'others', sides);
  const isOtherOurs = other.operators.some(isScaledUp);
  const isOtherTheirs = !isOtherOurs && other.old.some(isScaledUp);
  if (direction === 'rollback') {
    if (part === 'mpi-operator') return { [MPI_PAUSED]: true };
    return { paused: true, ...(isOtherOurs && { [MPI_PAUSED]: false }) };
  }
  // MPIJob follows `paused` again, so that `paused=true` stops all of Muster.
  if (part === 'mpi-operator')
    return isOtherTheirs ? { [MPI_PAUSED]: false } : { paused: false, [MPI_PAUSED]: 'inherit' };
  return {
    paused: false,
    ...(isOtherOurs && { [MPI_PAUSED]: 'inherit' }),
    ...(isOtherTheirs && { [MPI_PAUSED]: true }),
  };
}
