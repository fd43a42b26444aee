import { applyShuffleDefaults, type ShuffleService } from '@muster/crd-schema';
import { Deployments } from '@muster/kube-client';
import type { KubeClient, Stored } from '@muster/kube-client';
import { coordinatorNames, EXCLUDE_FILE_ANNOTATION } from '@muster/rss-controller';
import { type Deployment, isSettled, nameOf } from '../installation/deployment.ts';
import { some } from '../report.ts';
import { listWorkloads, servicesAmong } from '../workloads.ts';
import { type Run, until } from './run.ts';

export const isMustersCoordinator = ({ spec }: Deployment): boolean =>
  spec?.template.metadata?.annotations?.[EXCLUDE_FILE_ANNOTATION] !== undefined;

/** Those that an operator would update: none while `coordinator.sync` is off or the service is being deleted. */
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

/** Waits until Muster has restarted these coordinators, and they have settled. */
export function untilRestarted(
  run: Run,
  refs: readonly { namespace: string; name: string }[],
): Promise<void> {
  return until(run, async () => {
    const all = await Promise.all(refs.map((ref) => run.client.get(Deployments, ref)));
    const awaited = all.flatMap((each) =>
      each && !(isMustersCoordinator(each) && isSettled(each)) ? [nameOf(each)] : [],
    );
    return awaited.length > 0 ? `the restart of ${some(awaited)}` : undefined;
  });
}

/**
 * The Go controller would take Muster's annotation off all of a service's coordinators at once, and a new one lists no
 * server for half a minute. So it is taken off here, one at a time, while their Deployments still have Muster's pace.
 */
export async function handBackCoordinators(run: Run): Promise<void> {
  const { client } = run;
  const services = servicesAmong(await listWorkloads(client, ['shuffle']));
  await until(run, async () => {
    const awaited = await Promise.all(services.map((service) => advance(client, service)));
    return awaited.find((each) => each !== undefined);
  });
}

async function advance(client: KubeClient, service: Stored<ShuffleService>): Promise<string | undefined> {
  const all = await coordinatorsOf(client, service);
  const left = all.filter(isMustersCoordinator);
  // One that is down has nothing to lose.
  const down = left.find(({ status }) => !status?.readyReplicas);
  const next = down ?? left[0];
  if (!next) return undefined;
  const unsettled = down ? undefined : all.find((each) => each !== next && !isSettled(each));
  if (unsettled) return `${nameOf(unsettled)} to be available before the next coordinator restarts`;
  const template = { metadata: { annotations: { [EXCLUDE_FILE_ANNOTATION]: null } } };
  const body = { metadata: { uid: next.metadata.uid }, spec: { template } };
  await client.patch(Deployments, next.metadata, { type: 'merge', body });
  return `the restart of ${nameOf(next)}`;
}
