import { shuffleServiceOf, type WrapperInstruction } from '@muster/crd-schema';
import { type WrapperState, wrapperStateOf } from '@muster/diagnosis';
import type { Stored } from '@muster/kube-client';
import {
  controllerOf,
  hasEnded,
  isTerminating,
  mpiJobOfLauncher,
  replicaIndexOf,
  replicaTypeOf,
} from '@muster/labels';
import type { ContainerStatus, Pod } from '@muster/kubernetes-api/core/v1';

export interface ContainerRun {
  readonly name: string;
  readonly restarts: number;
  readonly isRunning: boolean;
  /** Whether it has ever started, and so has a log. */
  readonly hasRun: boolean;
  /** When the run whose log the pod now has began. */
  readonly startedAt?: string | undefined;
  /** Set if its command runs under the wrapper for restarts in place: what that has last been told. */
  readonly instruction?: WrapperInstruction | undefined;
}

/** The few fields of a pod that the commands use, so that thousands of pods take little memory. */
export interface Replica {
  readonly metadata: Pick<
    Stored<Pod>['metadata'],
    'name' | 'namespace' | 'uid' | 'resourceVersion' | 'creationTimestamp'
  >;
  /** One of the `ownerKeys` of its workload. */
  readonly owner: string;
  /** The replica type, in lower case. For a shuffle service it is `server` or `coordinator`. */
  readonly type: string;
  readonly index: number;
  /** One word, much as in the STATUS column of `kubectl get pods`. */
  readonly state: string;
  readonly isReady: boolean;
  readonly hasEnded: boolean;
  readonly restarts: number;
  readonly node: string | undefined;
  readonly defaultContainer: string | undefined;
  /** Init containers come last. */
  readonly containers: readonly ContainerRun[];
}

/**
 * The `owner` of a shuffle service's pods. A job's pods carry the job's uid, but these are owned by a StatefulSet or
 * Deployment, and carry only the RemoteShuffleService's name.
 */
export const shuffleKey = (namespace: string | undefined, name: string): string => `${namespace}/${name}`;

/** The `owner` of the pods of a launcher Job, which carry only the name of their MPIJob too. */
export const launcherKey = (namespace: string | undefined, name: string): string =>
  `${namespace}/${name}/launcher`;

export function replicaOf(pod: Stored<Pod>): Replica {
  const { name, namespace, uid, resourceVersion, creationTimestamp, annotations } = pod.metadata;
  const statuses = [...(pod.status?.containerStatuses ?? []), ...(pod.status?.initContainerStatuses ?? [])];
  const wrapper = wrapperStateOf(pod);
  const containers = [...(pod.spec?.containers ?? []), ...(pod.spec?.initContainers ?? [])].map((each) => ({
    ...runOf(
      each.name,
      statuses.find((status) => status.name === each.name),
    ),
    ...(each.name === wrapper?.container && { instruction: wrapper.instruction }),
  }));
  const state = stateOf(pod, wrapper);
  const identity = identityOf(pod);
  // The main container of a TrainJob's initializer is not `node`, but has the name of its step.
  const initializer = containers.find(({ name }) => name === identity.type && name.endsWith('-initializer'));
  return {
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    ...identity,
    state,
    isReady: state === 'Running',
    hasEnded: hasEnded(pod),
    restarts: containers.reduce((sum, { restarts }) => sum + restarts, 0),
    node: pod.spec?.nodeName,
    defaultContainer: annotations?.['kubectl.kubernetes.io/default-container'] ?? initializer?.name,
    containers,
  };
}

/** The container that the user asked for, or else the pod's default one, the kind's main one or the first. */
export function chooseContainer(
  { containers, defaultContainer }: Replica,
  asked: string | undefined,
  main: string | undefined,
): ContainerRun | undefined {
  const named = (wanted: string | undefined) => containers.find(({ name }) => name === wanted);
  return asked ? named(asked) : (named(defaultContainer) ?? named(main) ?? containers[0]);
}

function identityOf(pod: Stored<Pod>): Pick<Replica, 'owner' | 'type' | 'index'> {
  const { name, namespace, labels } = pod.metadata;
  const service = shuffleServiceOf(pod);
  if (service) return { owner: shuffleKey(namespace, service), type: 'server', index: ordinalOf(name) };
  const mpiJob = mpiJobOfLauncher(pod);
  if (mpiJob) return { owner: launcherKey(namespace, mpiJob), type: 'launcher', index: 0 };
  const type = replicaTypeOf(pod);
  // An MPI launcher has no index.
  if (type) return { owner: controllerOf(pod)?.uid ?? '', type, index: replicaIndexOf(pod) ?? 0 };
  const app = labels?.app ?? '';
  const coordinated = /^rss-coordinator-(.+)-\d+$/.exec(app)?.[1];
  return {
    owner: coordinated ? shuffleKey(namespace, coordinated) : '',
    type: 'coordinator',
    index: ordinalOf(app),
  };
}

const ordinalOf = (name: string): number => Number(/-(\d+)$/.exec(name)?.[1] ?? 0);

function runOf(name: string, status: ContainerStatus | undefined): ContainerRun {
  const isRunning = status?.state?.running !== undefined;
  const hasEnded = (status?.state?.terminated ?? status?.lastState?.terminated) !== undefined;
  const { startedAt } =
    status?.state?.running ?? status?.state?.terminated ?? status?.lastState?.terminated ?? {};
  return { name, restarts: status?.restartCount ?? 0, isRunning, hasRun: isRunning || hasEnded, startedAt };
}

function stateOf(pod: Stored<Pod>, wrapper: WrapperState | undefined): string {
  const { phase = 'Pending', reason, conditions = [] } = pod.status ?? {};
  if (isTerminating(pod)) return 'Terminating';
  if (phase === 'Succeeded') return phase;
  // The operator stops a pod, and keeps its log, by giving it this deadline.
  if (reason === 'DeadlineExceeded' && pod.spec?.activeDeadlineSeconds === 1) return 'Stopped';
  const unmet = (wanted: string) =>
    conditions.find(({ type, status }) => type === wanted && status !== 'True');
  const inInit = problemOf(pod.status?.initContainerStatuses);
  const problem =
    reason ??
    unmet('PodScheduled')?.reason ??
    (inInit && phase !== 'Running' ? `Init:${inInit}` : problemOf(pod.status?.containerStatuses));
  return problem ?? (phase === 'Running' ? runningStateOf(wrapper, !unmet('Ready')) : phase);
}

/** A wrapper keeps its pod Running, and perhaps ready, while it waits for the next attempt. */
function runningStateOf(wrapper: WrapperState | undefined, isReady: boolean): string {
  if (wrapper?.instruction.stop) return 'Restarting';
  if (wrapper?.crash) return wrapper.crash.reason ?? 'Error';
  return isReady ? 'Running' : 'NotReady';
}

function problemOf(statuses: readonly ContainerStatus[] = []): string | undefined {
  return statuses
    .map(({ state }) =>
      state?.terminated?.exitCode ? (state.terminated.reason ?? 'Error') : state?.waiting?.reason,
    )
    .find((reason) => reason && reason !== 'PodInitializing');
}
