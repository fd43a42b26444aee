import { isDeepStrictEqual } from 'node:util';
import type { Action, Poll } from '@muster/controller-runtime';
import { isTerminating } from '@muster/labels';
import {
  type CoordinatorPod,
  digestCoordinators,
  FILE_VERSION_ANNOTATION,
  labelCoordinators,
  patchCoordinator,
  watchedCoordinators,
  watchedDigest,
} from '../coordinator-source.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import {
  askCoordinators,
  coordinatorQuery,
  listAndAskCoordinators,
  runningAddresses,
} from '../uniffle/coordinator-polls.ts';
import { isFailure } from '../uniffle/http.ts';
import { type CoordinatorViews, coordinatorViewsOf } from './coordinator-views.ts';

// A drain is safe only if every running coordinator has confirmed it, and a watch can lag behind a coordinator that
// has just started. So the watched pods are enough for a drain to keep waiting, but each change to a drain is decided
// on pods that were listed from the API server. The pods are also listed throughout a quiet period. If applications
// outlast that period, the release needs a list that shows the same coordinators as when the period began.

export const WATCHED_POLL = 'watched coordinators';
export const LISTED_POLL = 'listed coordinators';
const POLL_MS = 1000;

export interface ObservedCoordinators {
  readonly views: CoordinatorViews;
  /** Whether the pods still have to be listed, because the watch is not enough. */
  readonly needsList: boolean;
}

/** What the coordinators report. `onlyWaits` says whether every drain would just keep waiting, given some views. */
export function observeCoordinators(
  context: ReconcileContext,
  onlyWaits: (views: CoordinatorViews) => boolean,
): ObservedCoordinators {
  const watched = watchedViews(context);
  const needsList = !watched || !onlyWaits(watched);
  const result = context.observed.pollResult(listAndAskCoordinators, LISTED_POLL);
  const listed = result?.value;
  if (isFailure(listed)) return { views: coordinatorViewsOf(listed), needsList };
  if (listed) {
    const digest = digestCoordinators(listed.pods, listed.deployments);
    const areGone =
      listed.deployments.every((each) => each.isTerminating) &&
      listed.pods.every((pod) => isTerminating(pod) && !pod.isRunning);
    const details = { digest, areGone, answeredAt: result?.endedAt };
    return { views: coordinatorViewsOf(listed.replies, details), needsList };
  }
  return { views: needsList ? coordinatorViewsOf(undefined) : watched, needsList };
}

/** The polls to run while there is a drain. */
export function coordinatorPolls(context: ReconcileContext, needsList: boolean): Poll[] {
  const addresses = watchedAddresses(context);
  const query = coordinatorQuery(context.shuffle);
  return [
    ...(addresses
      ? [{ key: WATCHED_POLL, probe: askCoordinators, target: addresses, everyMs: POLL_MS }]
      : []),
    ...(needsList
      ? [{ key: LISTED_POLL, probe: listAndAskCoordinators, target: query, everyMs: POLL_MS }]
      : []),
  ];
}

/**
 * Labels the coordinators' pods, and announces the exclude file's version to the running ones. Any change to a pod
 * makes its kubelet refresh the pod's ConfigMap volumes at once, and not within the usual minute or two.
 */
export function coordinatorPatches(
  { shuffle, observed }: ReconcileContext,
  fileVersion: string | undefined,
): Action[] {
  const result = observed.pollResult(listAndAskCoordinators, LISTED_POLL)?.value;
  const listed = result && !isFailure(result) ? result.pods : undefined;
  const needsVersion = (pod: CoordinatorPod): boolean =>
    fileVersion !== undefined && pod.isRunning && pod.fileVersion !== fileVersion;
  const announcements = (listed ?? watchedCoordinators(shuffle, observed) ?? [])
    .filter(needsVersion)
    .map((pod) => ({
      ...patchCoordinator(pod, { annotations: { [FILE_VERSION_ANNOTATION]: fileVersion } }),
      // A list does not show the patch, so it is repeated. A patch to a watched pod must leave the list running: the
      // watch may go on showing a deleted pod, and each reconcile would then discard the list before it had answered.
      ...(listed && { outdates: LISTED_POLL }),
    }));
  return [...labelCoordinators(listed ?? [], observed), ...announcements];
}

/** The watched coordinators' addresses, unless a pod is missing or has yet to start: the watch might miss its start. */
function watchedAddresses({ shuffle, observed }: ReconcileContext) {
  const pods = watchedCoordinators(shuffle, observed);
  const areAllRunning = pods?.every((pod) => pod.isRunning && !isTerminating(pod));
  return pods && areAllRunning ? runningAddresses(pods, shuffle.spec.coordinator.httpPort) : undefined;
}

/** `undefined` if the watch cannot be relied on. A coordinator that does not answer may have been replaced unseen. */
function watchedViews(context: ReconcileContext): CoordinatorViews | undefined {
  const addresses = watchedAddresses(context);
  if (!addresses) return undefined;
  const result = context.observed.pollResult(askCoordinators, WATCHED_POLL);
  const replies = isDeepStrictEqual(result?.target, addresses) ? result?.value : undefined;
  return replies?.some(({ servers }) => isFailure(servers))
    ? undefined
    : coordinatorViewsOf(replies, { digest: watchedDigest(context.shuffle, context.observed) });
}
