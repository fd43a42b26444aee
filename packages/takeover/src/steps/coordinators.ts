import { applyShuffleDefaults, type ShuffleService } from '@muster/crd-schema';
import { Deployments } from '@muster/kube-client';
import type { KubeClient, Stored } from '@muster/kube-client';
import { coordinatorNames, EXCLUDE_FILE_ANNOTATION, EXCLUDE_URL_ANNOTATION } from '@muster/rss-controller';
import { type Deployment, isRolledOut, nameOf } from '../installation/deployment.ts';
import { firstFew } from '../report.ts';
import { listWorkloads, shuffleServicesAmong } from '../workloads.ts';
import { type StepContext, waitUntil } from './step.ts';

export const isMustersCoordinator = ({ spec }: Deployment): boolean =>
  spec?.template.metadata?.annotations?.[EXCLUDE_FILE_ANNOTATION] !== undefined;

/**
 * The coordinators that an operator would update: none while `coordinator.sync` is off or the shuffle service is being
 * deleted.
 */
export async function coordinatorsOf(
  client: KubeClient,
  { metadata, spec: given }: Stored<ShuffleService>,
): Promise<Deployment[]> {
  const { namespace, name, deletionTimestamp } = metadata;
  const spec = applyShuffleDefaults(given);
  if (!spec.coordinator.sync || deletionTimestamp) return [];
  const names = coordinatorNames({ name, spec });
  const all = await Promise.all(names.map((each) => client.get(Deployments, { namespace, name: each })));
  return all.filter((each) => each !== undefined);
}

/** Waits until Muster has restarted these coordinators, and their rollouts have finished. */
export function waitForRestart(
  context: StepContext,
  refs: readonly { namespace: string; name: string }[],
): Promise<void> {
  return waitUntil(context, async () => {
    const all = await Promise.all(refs.map((ref) => context.client.get(Deployments, ref)));
    const awaited = all.flatMap((each) =>
      each && !(isMustersCoordinator(each) && isRolledOut(each)) ? [nameOf(each)] : [],
    );
    return awaited.length > 0 ? `the restart of ${firstFew(awaited)}` : undefined;
  });
}

/**
 * The Go controller would remove Muster's annotations from all of a shuffle service's coordinators at once, which
 * restarts them, and a new coordinator lists no shuffle server for half a minute. So the annotations are removed here,
 * one coordinator at a time, while their Deployments still have the `minReadySeconds` that Muster set.
 */
export async function restartCoordinators(context: StepContext): Promise<void> {
  const { client } = context;
  const services = shuffleServicesAmong(await listWorkloads(client, ['shuffle']));
  await waitUntil(context, async () => {
    const awaited = await Promise.all(services.map((service) => restartNext(client, service)));
    return awaited.find((each) => each !== undefined);
  });
}

async function restartNext(client: KubeClient, service: Stored<ShuffleService>): Promise<string | undefined> {
  const all = await coordinatorsOf(client, service);
  const left = all.filter(isMustersCoordinator);
  // Restarting a coordinator that is already down costs nothing, so that one goes first and waits for no other.
  const down = left.find(({ status }) => !status?.readyReplicas);
  const next = down ?? left[0];
  if (!next) return undefined;
  const rollingOut = down ? undefined : all.find((each) => each !== next && !isRolledOut(each));
  if (rollingOut) return `${nameOf(rollingOut)} to be available before the next coordinator restarts`;
  const annotations = { [EXCLUDE_FILE_ANNOTATION]: null, [EXCLUDE_URL_ANNOTATION]: null };
  const template = { metadata: { annotations } };
  const body = { metadata: { uid: next.metadata.uid }, spec: { template } };
  await client.patch(Deployments, next.metadata, { type: 'merge', body });
  return `the restart of ${nameOf(next)}`;
}
