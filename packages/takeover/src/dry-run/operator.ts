import type { KubeClient } from '@muster/kube-client';
import { nameOf } from '../installation/deployment.ts';
import type { Operator } from '../installation/muster.ts';
import { refreshRecord } from '../records.ts';
import { blocker, type Finding, type PlannedWrites, risk, type Write } from '../report.ts';
import type { Workload } from '../workloads.ts';
import { effectsOf, restartedCoordinators } from './effects.ts';
import { fieldsOf, patched } from './patch.ts';
import { rehearse, type RehearsalOptions } from './rehearse.ts';
import { Snapshot, type Whole } from './snapshot.ts';

export interface Forecasts {
  readonly workloads: PlannedWrites[];
  readonly findings: Finding[];
}

const AT_ONCE = 16;

export function tends({ setup }: Operator, { resource, object }: Workload): boolean {
  return (
    (setup.namespace ?? object.metadata.namespace) === object.metadata.namespace &&
    setup.controllers.some(({ owners }) => owners.resource.kind === resource.kind)
  );
}

/** Rehearses every workload that one operator would tend. */
export async function forecast(
  client: Pick<KubeClient, 'get' | 'pages' | 'serves'>,
  operator: Operator,
  workloads: readonly Workload[],
  recordsAreStale: boolean,
): Promise<Forecasts> {
  const snapshot = new Snapshot(client, operator.setup.namespace);
  const all: Forecasts[] = [];
  let runsAny = false;
  const cannotStart = (why: string): Forecasts => ({
    workloads: [],
    findings: [blocker(nameOf(operator.deployment), `it could not start, as the cluster serves ${why}`)],
  });

  for (const controller of operator.setup.controllers) {
    const resources = [controller.owners, ...controller.watches].map(({ resource }) => resource);
    const served = await Promise.all(resources.map((resource) => client.serves(resource)));
    if (controller.optional && !served[0]) continue;
    const missing = resources[served.indexOf(false)];
    if (missing) return cannotStart(`no ${missing.kind} (${missing.apiVersion}); install that CRD`);
    runsAny = true;

    const { kind } = controller.owners.resource;
    const own = workloads.filter((each) => each.resource.kind === kind && tends(operator, each));
    if (own.length > 0) await snapshot.load(controller);
    const options = { client, snapshot, controller, now: Date.now() };
    for (let at = 0; at < own.length; at += AT_ONCE) {
      const batch = own.slice(at, at + AT_ONCE);
      all.push(...(await Promise.all(batch.map((each) => forecastOne(each, recordsAreStale, options)))));
    }
  }
  if (!runsAny) return cannotStart('none of its kinds; install their CRDs');
  return { workloads: all.flatMap((each) => each.workloads), findings: all.flatMap((each) => each.findings) };
}

async function forecastOne(
  listed: Workload,
  isStale: boolean,
  options: RehearsalOptions,
): Promise<Forecasts> {
  const { title: subject, resource } = listed;
  const { namespace, name } = listed.object.metadata;
  // This reading is as old as that of its children.
  const object = options.snapshot.get(options.controller.owners, namespace, name);
  if (!object) return { workloads: [], findings: [] };
  const workload = { ...listed, object };
  const refresh = isStale ? refreshRecord(workload) : undefined;
  const first: Write[] = refresh
    ? [{ verb: 'patch', kind: resource.kind, name, fields: fieldsOf(refresh) }]
    : [];
  try {
    const rehearsal = await rehearse(patched(object, refresh ?? {}) as Whole, options);
    const writes = [...first, ...rehearsal.writes.map(({ before, ...write }) => write)];
    return {
      workloads: [{ subject, writes, coordinators: restartedCoordinators(rehearsal) }],
      findings: effectsOf(workload, rehearsal),
    };
  } catch (error) {
    const message = `what Muster would do with it is not known: ${(error as Error).message}`;
    return { workloads: [], findings: [risk(subject, message)] };
  }
}
