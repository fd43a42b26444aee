// A launcher Job keeps its failed pods. Unlike any other replica's, their whole logs therefore outlast their attempts.

import type { Incident } from '@muster/crd-schema';
import { earlierLaunchers } from '../cluster/pods.ts';
import type { Replica } from '../cluster/replica.ts';

/** The attempt that ended with this launcher pod's failure. A pod whose container is restarted runs several. */
export function attemptEndedBy(
  { metadata: { name } }: Replica,
  history: readonly Incident[],
): number | undefined {
  return history.findLast(
    ({ inPlace, first, others }) => !inPlace && (first?.pod === name || others?.pods.includes(name)),
  )?.attempt;
}

/** For `--previous`: the pod before the newest launcher, unless that has an earlier run of its own to show. */
export function previousLauncher(replicas: readonly Replica[]): Replica | undefined {
  const earlier = earlierLaunchers(replicas);
  const newest = replicas.find((each) => each.type === 'launcher' && !earlier.includes(each));
  return newest?.restarts ? undefined : earlier.at(-1);
}
