import { createHash } from 'node:crypto';
import {
  type CachedObject,
  type ObservedState,
  type PatchAction,
  relatedSource,
  targetOf,
  trimMetadata,
} from '@muster/controller-runtime';
import { mayBeRunning, RemoteShuffleService } from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { formatSelector, isTerminating, LabelKey, matches } from '@muster/labels';
import {
  COORDINATOR_CONTAINER,
  coordinatorNames,
  MANAGED,
  shuffleNameOfCoordinator,
} from './objects/names.ts';
import type { ShuffleOwner } from './objects/shuffle-owner.ts';
import { deployments } from './objects/sources.ts';
import { podProblemOf } from './pod-problem.ts';

// Coordinator pods have only the label `app`, whose value differs for each Deployment. Watching every pod with an `app`
// label would cache much of the cluster, and adding a label to the template would restart the coordinators. So a new
// pod is found by a list, given our label in its own metadata, and watched from then on.

/** On a coordinator's pod: the resourceVersion of the exclude file's ConfigMap that we last announced to it. */
export const FILE_VERSION_ANNOTATION = 'muster/exclude-file-version';

/** A coordinator's pod, as the cache keeps it. */
export interface CoordinatorPod extends CachedObject {
  /** The name of its Deployment. */
  readonly app: string;
  readonly ip: string;
  /** The port that the pod was created with, which may differ from the one in the present spec. */
  readonly httpPort: number | undefined;
  /** True for a terminating pod too, since it assigns shuffle servers until its process has stopped. */
  readonly isRunning: boolean;
  /** When its container started, and how often it has restarted. Together they identify one process. */
  readonly startedAt: string | undefined;
  readonly restartCount: number;
  readonly problem: string | undefined;
  readonly fileVersion: string | undefined;
}

export function trimCoordinator(pod: Stored<Pod>): CoordinatorPod {
  const { metadata, spec, status } = pod;
  const env = spec?.containers.find(({ name }) => name === COORDINATOR_CONTAINER)?.env;
  const port = env?.find(({ name }) => name === 'COORDINATOR_HTTP_PORT')?.value;
  const container = status?.containerStatuses?.find(({ name }) => name === COORDINATOR_CONTAINER);
  return {
    metadata: trimMetadata(metadata, [LabelKey.managedBy]),
    app: metadata.labels?.['app'] ?? '',
    ip: status?.podIP ?? '',
    httpPort: port === undefined ? undefined : Number(port),
    isRunning: mayBeRunning(pod, COORDINATOR_CONTAINER),
    startedAt: container?.state?.running?.startedAt,
    restartCount: container?.restartCount ?? 0,
    problem: podProblemOf(pod),
    fileVersion: metadata.annotations?.[FILE_VERSION_ANNOTATION],
  };
}

export const coordinatorPods = relatedSource<CoordinatorPod, Pod>({
  resource: Pods,
  labelSelector: formatSelector(MANAGED),
  trim: trimCoordinator,
  mapToOwners({ app, metadata: { namespace } }) {
    const { apiVersion, kind } = RemoteShuffleService;
    const name = shuffleNameOfCoordinator(app);
    return name === undefined ? [] : [{ apiVersion, kind, namespace, name }];
  },
});

/**
 * The coordinators' pods from the watch, sorted by name. `undefined` if the watch may be missing one: that is, unless
 * each Deployment has a pod there, and as many that are not terminating as its status counts.
 */
export function watchedCoordinators(
  shuffle: ShuffleOwner,
  observed: ObservedState,
): CoordinatorPod[] | undefined {
  const pods = [...observed.related(coordinatorPods)];
  const isComplete = coordinatorApps(shuffle, observed).every((app) => {
    const counted = observed.find(deployments, app)?.status.replicas ?? 0;
    return pods.filter((pod) => pod.app === app && !isTerminating(pod)).length >= Math.max(1, counted);
  });
  return isComplete ? pods.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)) : undefined;
}

/** The names of the Deployments that should exist, and of the surplus ones that still do. */
function coordinatorApps(shuffle: ShuffleOwner, observed: ObservedState): string[] {
  const existing = observed
    .children(deployments)
    .map(({ metadata }) => metadata.name)
    .filter((name) => shuffleNameOfCoordinator(name) === shuffle.name);
  return [...new Set([...coordinatorNames(shuffle), ...existing])];
}

export interface DeploymentVersion {
  readonly uid: string;
  readonly generation: number | undefined;
  readonly isTerminating?: boolean;
}

/**
 * Changes when a coordinator is added, removed or restarted. A pod that came and went between two lists is in neither,
 * but its Deployment was then scaled or rolled out, which raised the generation.
 */
export function digestCoordinators(
  pods: readonly CoordinatorPod[],
  versions: readonly DeploymentVersion[],
): string {
  const lines = [
    ...pods.map(({ metadata, startedAt, restartCount }) => `${metadata.uid} ${startedAt} ${restartCount}`),
    ...versions.map(({ uid, generation }) => `${uid} ${generation}`),
  ];
  return createHash('sha256').update(lines.sort().join('\n')).digest('hex').slice(0, 16);
}

/** The digest of the coordinators as the watches show them. */
export function watchedDigest(shuffle: ShuffleOwner, observed: ObservedState): string {
  const versions = coordinatorApps(shuffle, observed).flatMap((app) => {
    const deployment = observed.find(deployments, app);
    return deployment ? [{ uid: deployment.metadata.uid, generation: deployment.generation }] : [];
  });
  return digestCoordinators(watchedCoordinators(shuffle, observed) ?? [], versions);
}

/** Brings listed pods into the watch. A list is repeated only now and then, so the cache may know better than it. */
export function labelCoordinators(listed: readonly CoordinatorPod[], observed: ObservedState): PatchAction[] {
  const watched = new Set(observed.related(coordinatorPods).map(({ metadata }) => metadata.uid));
  return listed
    .filter(
      (pod) =>
        !matches(pod.metadata.labels, MANAGED) && !watched.has(pod.metadata.uid) && !isTerminating(pod),
    )
    .map((pod) => patchCoordinator(pod, { labels: MANAGED }));
}

export function patchCoordinator(pod: CoordinatorPod, metadata: object): PatchAction {
  return {
    verb: 'patch',
    resource: Pods,
    source: coordinatorPods,
    target: targetOf(pod),
    type: 'merge',
    body: { metadata },
  };
}
