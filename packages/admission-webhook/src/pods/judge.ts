import { isDrained, mayHoldData, ServerAnnotation, shuffleServiceOf } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { ALLOWED, type Verdict } from '../review/verdict.ts';
import type { Removal } from './removal.ts';
import type { ServiceView } from './service-view.ts';

export interface PodPolicy {
  /** Lets every server go, with a warning. */
  readonly ignoreLastApps: boolean;
}

/** What is known beyond the pod. */
export interface Surroundings {
  readonly service: ServiceView | undefined;
  readonly nodeDeleted: boolean;
}

/** The second is its name when kube-controller-manager runs all of its controllers under one identity. */
const STATEFUL_SET_CONTROLLER: readonly (string | undefined)[] = [
  'system:serviceaccount:kube-system:statefulset-controller',
  'system:kube-controller-manager',
];

const isSet = (pod: Pod, annotation: string): boolean => pod.metadata?.annotations?.[annotation] === 'true';

/** The verdict if the pod alone shows that it may go. Undefined means a server that may hold data. */
export function allowedOutright(pod: Pod, { ignoreLastApps }: PodPolicy): Verdict | undefined {
  if (shuffleServiceOf(pod) === undefined || pod.metadata?.deletionTimestamp || !mayHoldData(pod))
    return ALLOWED;
  const forced = isSet(pod, ServerAnnotation.forceDelete);
  if (!forced && !ignoreLastApps) return undefined;
  const why = forced ? `it has ${ServerAnnotation.forceDelete}` : 'the webhook has --ignore-last-apps';
  return {
    allowed: true,
    warnings: [`shuffle server ${pod.metadata?.name} goes with any data that it holds, because ${why}`],
  };
}

/** The service that keeps a running server from going, if one does. */
export function keptBy(pod: Pod, { service, nodeDeleted }: Surroundings): ServiceView | undefined {
  return nodeDeleted || !service || isDrained(service.record, pod.metadata?.uid ?? '') ? undefined : service;
}

/** Whether this removal, once refused, counts as a request to drain the server. */
export function asksForDrain({ dryRun, user }: Removal, service: ServiceView): boolean {
  // A roll or a scale-in is the controller's to pace, and so is a teardown.
  return !dryRun && !service.deleting && !STATEFUL_SET_CONTROLLER.includes(user);
}

/** The annotations that record such a request and that the pod still lacks. */
export function missingMarks({ route }: Removal, pod: Pod): string[] {
  const { drain, evicting } = ServerAnnotation;
  return (route === 'eviction' ? [drain, evicting] : [drain]).filter((mark) => !isSet(pod, mark));
}
