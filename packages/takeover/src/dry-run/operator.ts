import { applyPatch } from '@muster/controller-runtime';
import { groupKindOf } from '@muster/controller-runtime/sandbox';
import type { KubeClient, KubeObject, Stored } from '@muster/kube-client';
import { nameOf } from '../installation/deployment.ts';
import type { Operator } from '../installation/muster.ts';
import { refreshRecord } from '../records.ts';
import { blocker, type Finding, type PlannedWrites, risk, type Write } from '../report.ts';
import type { Workload } from '../workloads.ts';
import { findingsOf, restartedCoordinators } from './findings.ts';
import { patchedFields } from './patched-fields.ts';
import { type ClusterCopy, Snapshot } from './snapshot.ts';
import { dryRun } from './workload.ts';

export interface DryRunResults {
  readonly workloads: PlannedWrites[];
  readonly findings: Finding[];
}

/** How many workloads may wait for a GET at the same time. */
const CONCURRENCY = 16;

/** Whether the operator's flags make it reconcile this workload. */
export function reconciles({ setup }: Operator, { resource, object }: Workload): boolean {
  return (
    (setup.namespace ?? object.metadata.namespace) === object.metadata.namespace &&
    setup.controllers.some(({ owners }) => groupKindOf(owners.resource) === groupKindOf(resource))
  );
}

/** Makes a dry run of every workload that one operator would reconcile. */
export async function dryRunOperator(
  client: Pick<KubeClient, 'get' | 'pages' | 'serves'>,
  operator: Operator,
  workloads: readonly Workload[],
  recordsAreStale: boolean,
): Promise<DryRunResults> {
  const snapshot = new Snapshot(client, operator.setup.namespace);
  const all: DryRunResults[] = [];
  let runsAny = false;
  const cannotStart = (why: string): DryRunResults => ({
    workloads: [],
    findings: [blocker(nameOf(operator.deployment), `it could not start, as the cluster serves ${why}`)],
  });

  const { controllers } = operator.setup;
  const started = controllers.map(({ owners }) => owners);
  for (const controller of controllers.filter(({ auxiliary }) => !auxiliary)) {
    const required = [controller.owners, ...controller.watches].filter(({ onDemand }) => !onDemand);
    const served = await Promise.all(required.map(({ resource }) => client.serves(resource)));
    if (controller.optional && !served[0]) continue;
    const missing = required[served.indexOf(false)]?.resource;
    if (missing) return cannotStart(`no ${missing.kind} (${missing.apiVersion}); install that CRD`);
    runsAny = true;

    const groupKind = groupKindOf(controller.owners.resource);
    const own = workloads.filter(
      (each) => groupKindOf(each.resource) === groupKind && reconciles(operator, each),
    );
    if (own.length === 0) continue;
    const copy = await snapshot.copyFor(controller, started);
    const now = Date.now();
    for (let at = 0; at < own.length; at += CONCURRENCY) {
      const batch = own.slice(at, at + CONCURRENCY);
      all.push(...(await Promise.all(batch.map((each) => dryRunWorkload(copy, each, recordsAreStale, now)))));
    }
  }
  if (!runsAny) return cannotStart('none of its kinds; install their CRDs');
  return { workloads: all.flatMap((each) => each.workloads), findings: all.flatMap((each) => each.findings) };
}

async function dryRunWorkload(
  copy: ClusterCopy,
  listed: Workload,
  isStale: boolean,
  now: number,
): Promise<DryRunResults> {
  const { title: subject, resource } = listed;
  const { metadata } = listed.object;
  // `listed` was read earlier than the children were. The snapshot's copy was read together with them.
  const object = copy.sandbox.get(resource, metadata);
  if (!object) return { workloads: [], findings: [] };
  const workload = { ...listed, object };
  const refresh = isStale ? refreshRecord(workload) : undefined;
  const first: Write[] = refresh
    ? [{ verb: 'patch', kind: resource.kind, name: metadata.name, fields: patchedFields(refresh) }]
    : [];
  try {
    const result = await dryRun(copy, refresh ? storeRefreshed(copy, workload, refresh) : object, now);
    const writes = [
      ...first,
      ...result.writes.map(({ verb, kind, name, fields }) => ({ verb, kind, name, fields })),
    ];
    return {
      workloads: [{ subject, writes, coordinators: restartedCoordinators(result) }],
      findings: findingsOf(workload, result),
    };
  } catch (error) {
    const message = `what Muster would do with it is not known: ${(error as Error).message}`;
    return { workloads: [], findings: [risk(subject, message)] };
  }
}

/**
 * A takeover refreshes a record before the operator starts. An operator that had seen the old record would restore it,
 * so the workload is removed from the sandbox and stored again, which makes the sandbox forget it.
 */
function storeRefreshed(
  { sandbox }: ClusterCopy,
  { resource, object }: Workload,
  patch: object,
): Stored<KubeObject> {
  sandbox.remove(resource, object.metadata);
  return sandbox.put(resource, applyPatch(object, { type: 'merge', body: patch }) as KubeObject);
}
