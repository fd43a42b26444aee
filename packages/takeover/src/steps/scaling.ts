import { Deployments } from '@muster/kube-client';
import { TakeoverError } from '../error.ts';
import {
  type Deployment,
  disown,
  isMusters,
  isObserved,
  livePods,
  nameOf,
  obstacleOf,
  replicasOf,
  scale,
} from '../installation/deployment.ts';
import { some } from '../report.ts';
import { type Run, until } from './run.ts';

export interface Scalable {
  readonly deployment: Deployment;
  readonly wanted: number;
}

export const isOn = ({ deployment }: Scalable): boolean => replicasOf(deployment) > 0;

export const namesOf = (all: readonly Scalable[]): string =>
  all.map(({ deployment: { metadata } }) => `${metadata.namespace}/${metadata.name}`).join(', ');

const undone = (deployment: Deployment): TakeoverError =>
  new TakeoverError(
    `something has scaled ${nameOf(deployment)} back to ${replicasOf(deployment)}; suspend whatever manages it`,
  );

/** Scales to nothing, and waits until the pods are gone and not just terminating. No Lease keeps them out. */
export async function stop(run: Run, all: readonly Scalable[]): Promise<void> {
  for (const { deployment } of all) await resize(run, deployment, 0);
  await untilStopped(run, all);
}

/** Throws if one of them has been scaled up again. */
export function untilStopped(run: Run, all: readonly Scalable[]): Promise<void> {
  return until(run, async () => {
    for (const { deployment } of all) {
      const live = await run.client.get(Deployments, deployment.metadata);
      if (live && replicasOf(live) > 0) throw undone(live);
      // Until then, a ReplicaSet may yet make a pod.
      if (live && (!isObserved(live) || live.status?.replicas)) return `${nameOf(live)} to scale down`;
      const pods = (await livePods(run.client, deployment)).map(({ metadata }) => metadata.name);
      if (pods.length > 0) return `${some(pods)} of ${nameOf(deployment)} to be gone`;
    }
    return undefined;
  });
}

/** Starts these once their `rivals` are seen to be stopped, and waits until each has a pod that is ready. */
export async function start(run: Run, all: readonly Scalable[], rivals: readonly Scalable[]): Promise<void> {
  await untilStopped(run, rivals);
  const starting = all.filter(({ wanted }) => wanted > 0);
  for (const { deployment, wanted } of starting) await resize(run, deployment, wanted);
  await until(run, async () => {
    for (const { deployment } of starting) {
      const live = await run.client.get(Deployments, deployment.metadata);
      if (!live) throw new TakeoverError(`${nameOf(deployment)} has been deleted; install it again`);
      if (replicasOf(live) === 0) throw undone(live);
      if (isObserved(live) && live.status?.readyReplicas) continue;
      const failure = obstacleOf(live, await livePods(run.client, live));
      return `a ready pod of ${nameOf(live)}${failure ? ` (${failure})` : ''}`;
    }
    return undefined;
  });
}

/** One that already runs keeps its count. */
async function resize({ client }: Run, deployment: Deployment, replicas: number): Promise<void> {
  const live = await client.get(Deployments, deployment.metadata);
  if (!live) return;
  if (replicasOf(live) > 0 !== replicas > 0) await scale(client, live, replicas);
  if (isMusters(live.metadata)) await disown(client, live);
}
