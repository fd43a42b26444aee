import { Deployments } from '@muster/kube-client';
import { TakeoverError } from '../error.ts';
import {
  type Deployment,
  isMusters,
  isObserved,
  livePods,
  nameOf,
  removeFieldManager,
  replicasOf,
  scale,
  whyNotReady,
} from '../installation/deployment.ts';
import { firstFew } from '../report.ts';
import { type StepContext, waitUntil } from './step.ts';

export interface Scalable {
  readonly deployment: Deployment;
  readonly wanted: number;
}

export const isScaledUp = ({ deployment }: Pick<Scalable, 'deployment'>): boolean =>
  replicasOf(deployment) > 0;

export const namesOf = (all: readonly Scalable[]): string =>
  all.map(({ deployment: { metadata } }) => `${metadata.namespace}/${metadata.name}`).join(', ');

const scaledBackError = (deployment: Deployment): TakeoverError =>
  new TakeoverError(
    `something has scaled ${nameOf(deployment)} back to ${replicasOf(deployment)}; suspend whatever manages it`,
  );

/** Scales to 0, and waits until the pods are gone. A terminating pod may still be writing, since no Lease stops it. */
export async function stop(context: StepContext, all: readonly Scalable[]): Promise<void> {
  for (const { deployment } of all) await resize(context, deployment, 0);
  await waitUntilStopped(context, all);
}

/** Throws if one of them has been scaled up again. */
export function waitUntilStopped(context: StepContext, all: readonly Scalable[]): Promise<void> {
  return waitUntil(context, async () => {
    for (const { deployment } of all) {
      const live = await context.client.get(Deployments, deployment.metadata);
      if (live && replicasOf(live) > 0) throw scaledBackError(live);
      // Until the Deployment's status shows 0 replicas, its ReplicaSet may still create a pod.
      if (live && (!isObserved(live) || live.status?.replicas)) return `${nameOf(live)} to scale down`;
      const pods = (await livePods(context.client, deployment)).map(({ metadata }) => metadata.name);
      if (pods.length > 0) return `${firstFew(pods)} of ${nameOf(deployment)} to be gone`;
    }
    return undefined;
  });
}

/** Starts these once their `predecessors` are seen to be stopped, and waits until each has a pod that is ready. */
export async function start(
  context: StepContext,
  all: readonly Scalable[],
  predecessors: readonly Scalable[],
): Promise<void> {
  await waitUntilStopped(context, predecessors);
  const starting = all.filter(({ wanted }) => wanted > 0);
  for (const { deployment, wanted } of starting) await resize(context, deployment, wanted);
  await waitUntil(context, async () => {
    for (const { deployment } of starting) {
      const live = await context.client.get(Deployments, deployment.metadata);
      if (!live) throw new TakeoverError(`${nameOf(deployment)} has been deleted; install it again`);
      if (replicasOf(live) === 0) throw scaledBackError(live);
      if (isObserved(live) && live.status?.readyReplicas) continue;
      const failure = whyNotReady(live, await livePods(context.client, live));
      return `a ready pod of ${nameOf(live)}${failure ? ` (${failure})` : ''}`;
    }
    return undefined;
  });
}

/** A Deployment that is to run and already does keeps its replica count. */
async function resize({ client }: StepContext, deployment: Deployment, replicas: number): Promise<void> {
  const live = await client.get(Deployments, deployment.metadata);
  if (!live) return;
  if (replicasOf(live) > 0 !== replicas > 0) await scale(client, live, replicas);
  if (isMusters(live.metadata)) await removeFieldManager(client, live);
}
