import type { Action, Poll } from '@muster/controller-runtime';
import { labelCoordinators, watchedCoordinators } from './coordinator-source.ts';
import { nonTerminating } from './drain/requests.ts';
import type { CoordinatorCounts } from './objects/coordinators.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import { coordinatorQuery, listCoordinators } from './uniffle/coordinator-polls.ts';
import { isFailure } from './uniffle/http.ts';

export const PODS_POLL = 'coordinator pods';
const POLL_MS = 5000;

export interface Readiness {
  /** Each entry completes the sentence "Waiting for …". */
  readonly waits: readonly string[];
  readonly polls?: readonly Poll[];
  readonly actions?: readonly Action[];
}

/** Says which pods are not ready, and why. */
export function explainUnready(
  context: ReconcileContext,
  counts: CoordinatorCounts,
  replicas: number,
): Readiness {
  const coordinators = explainCoordinators(context, counts);
  const servers = nonTerminating(context.servers).sort((a, b) => a.ordinal - b.ordinal);
  const ready = servers.filter(({ isReady }) => isReady).length;
  const serverWaits =
    ready < replicas ? [`servers (${ready} of ${replicas} ready)${firstProblem(servers)}`] : [];
  return { ...coordinators, waits: [...coordinators.waits, ...serverWaits] };
}

/** The pods are listed only until they are ready, or the watch shows all of them. */
function explainCoordinators(
  { shuffle, observed }: ReconcileContext,
  { wanted, ready, isRolling }: CoordinatorCounts,
): Readiness {
  if (ready >= wanted) return { waits: isRolling ? ['the coordinators to be updated, one at a time'] : [] };
  const wait = `coordinators (${ready} of ${wanted} ready)`;
  const watched = watchedCoordinators(shuffle, observed);
  if (watched) return { waits: [wait + firstProblem(watched)] };

  const result = observed.pollResult(listCoordinators, PODS_POLL)?.value;
  const listed = result && !isFailure(result) ? result : [];
  return {
    waits: [wait + firstProblem(listed)],
    polls: [{ key: PODS_POLL, probe: listCoordinators, target: coordinatorQuery(shuffle), everyMs: POLL_MS }],
    // An ordinary start is over in moments, and is not worth a write. A pod with a problem may wait for hours.
    actions: listed.some(({ problem }) => problem) ? labelCoordinators(listed, observed) : [],
  };
}

function firstProblem(pods: readonly { metadata: { name: string }; problem: string | undefined }[]): string {
  const pod = pods.find(({ problem }) => problem);
  return pod ? `: ${pod.metadata.name} ${pod.problem}` : '';
}
