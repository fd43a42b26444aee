import { type EventSpec, normal, waiting, warning } from '@muster/controller-runtime';
import type { ReconcileContext } from '../engine.ts';
import { awaitsGang } from '../gang/waits.ts';
import { type CachedPod, isAtBarrier, wrapperCrash } from './cached-pod.ts';
import { mainExit, type ReplicaState, type ReplicaStates } from './replica-states.ts';

export function exitEvents(replicas: readonly ReplicaState[]): EventSpec[] {
  return replicas.flatMap((replica) => {
    const exit = mainExit(replica);
    return exit
      ? [normal('ExitedWithCode', `Pod ${replica.pod?.metadata.name} exited with code ${exit.code}`)]
      : [];
  });
}

/**
 * One warning per reason, however many pods share it. Each new message is a new event, so the warning names the pod
 * whose name sorts first, which seldom changes. Only the first pod of all counts as a wait, and so reaches the status:
 * pods move between reasons such as ErrImagePull and ImagePullBackOff, and in a large job one of them always does.
 */
export function podProblemEvents(context: ReconcileContext, replicas: ReplicaStates): EventSpec[] {
  const sortsBefore = (pod: CachedPod, other?: CachedPod): boolean =>
    !other || pod.metadata.name < other.metadata.name;
  const examples = new Map<string, CachedPod>();
  let first: CachedPod | undefined;
  for (const replica of replicas.inState('pending', 'running')) {
    const { pod } = replica;
    if (!pod?.problem || awaitsGang(context, replica) || showsEarlierCrash(pod)) continue;
    if (sortsBefore(pod, examples.get(pod.problem.reason))) examples.set(pod.problem.reason, pod);
    if (!onlySidecarFailed(replica, pod) && sortsBefore(pod, first)) first = pod;
  }
  if (first?.problem) examples.set(first.problem.reason, first);
  return [...examples].map(([reason, pod]) =>
    (pod === first ? waiting : warning)(
      reason,
      `Pod ${pod.metadata.name}: ${pod.problem?.message || reason}`,
    ),
  );
}

/** After a restart in place, a status can still show the exit that ended the last attempt. */
function showsEarlierCrash(pod: CachedPod): boolean {
  const hasExited = pod.exits?.some(
    ({ container, isRestarted }) => isRestarted && container === pod.wrapper?.container,
  );
  return !!hasExited && (isAtBarrier(pod) || !wrapperCrash(pod));
}

/** The main container then goes on running, so the job waits for nothing. */
function onlySidecarFailed({ state, group }: ReplicaState, { exits = [], crashes = [] }: CachedPod): boolean {
  const ended = [...exits, ...crashes];
  return (
    state === 'running' &&
    ended.length > 0 &&
    ended.every(({ container }) => container !== group.mainContainer)
  );
}
