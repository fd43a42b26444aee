import { ConfigMaps, Deployments, type KubeClient, Leases } from '@muster/kube-client';
import { hasEnded } from '@muster/labels';
import { TakeoverError } from './error.ts';
import { replicasOf } from './installation/deployment.ts';
import type { Group } from './installation/groups.ts';
import type { Registration } from './installation/registration.ts';
import type { DeploymentSummary, SwitchReport } from './report.ts';
import { DONE, type State, type StateStore } from './state.ts';
import type { Contender } from './steps/leases.ts';
import { type Permission, permissionsOver, requirePermissions } from './steps/permissions.ts';
import type { Scalable } from './steps/scaling.ts';
import type { PerformOptions, Step } from './steps/step.ts';
import { finalCondition, listPods, listWorkloads, type Workload } from './workloads.ts';

/** A takeover or a rollback that has been planned, and has written nothing yet. */
export interface Switch {
  readonly report: SwitchReport;
  /**
   * Rejects with `TakeoverError` when it refuses or gives up. A new plan then continues from where this one stopped.
   */
  perform(options?: PerformOptions): Promise<PodComparison>;
}

/** What became of the training pods and shuffle servers that ran when `perform` began. */
export interface PodComparison {
  /** How many still have their uid. */
  readonly kept: number;
  /** Those that are gone or replaced, although their job or shuffle service has neither ended nor been deleted. */
  readonly lost: readonly { readonly subject: string; readonly pod: string }[];
}

/** All that `perform` needs. */
export interface SwitchPlan {
  readonly client: KubeClient;
  readonly store: StateStore;
  readonly state: State;
  readonly steps: readonly Step[];
  readonly groups: readonly Group[];
  readonly workloads: readonly Workload[];
  readonly scaled: readonly Scalable[];
  readonly registrations: readonly Registration[];
  /** Those whose Leases a step waits for. */
  readonly contenders: readonly Contender[];
  /** The operators that were in charge are already stopped, so a refusal would leave the cluster with none. */
  readonly isCommitted: boolean;
}

export function summaryOf(component: Scalable & { readonly program: string }): DeploymentSummary {
  const { program, deployment, wanted } = component;
  const { namespace = '', name } = deployment.metadata;
  return { program, namespace, name, replicas: replicasOf(deployment), wanted };
}

export function unfinishedOf(state: State | undefined): string | undefined {
  return state && state.step !== DONE ? `a ${state.direction} stopped at the step ${state.step}` : undefined;
}

export function switchOf(known: Omit<SwitchReport, 'steps'>, plan: SwitchPlan): Switch {
  const report = { ...known, steps: plan.steps.map(({ description }) => description) };
  return { report, perform: (options = {}) => perform(report, plan, options) };
}

async function perform(
  report: SwitchReport,
  plan: SwitchPlan,
  options: PerformOptions,
): Promise<PodComparison> {
  const { client, store, steps, groups } = plan;
  const has = (severity: string): boolean => report.findings.some((each) => each.severity === severity);
  if (has('blocker')) throw new TakeoverError('nothing was changed; remove the blockers first');
  if (has('risk') && !options.force && !plan.isCommitted)
    throw new TakeoverError('nothing was changed; remove the risks, or accept them with --force');
  await requirePermissions(client, permissionsOf(report, plan));

  const compare = await notePods(client, groups);
  let { state } = plan;
  for (const step of steps) {
    state = { ...state, step: step.name, staleGroups: step.staleGroups ?? state.staleGroups };
    options.signal?.throwIfAborted();
    await store.write(state);
    options.onStep?.(step.description);
    await step.perform({ ...options, client });
  }
  await store.write({ ...state, step: DONE });
  return compare();
}

function permissionsOf(
  { release: { namespace } }: SwitchReport,
  { scaled, registrations, contenders, workloads }: SwitchPlan,
): Permission[] {
  return [
    ...['create', 'update'].map((verb) => ({ verb, resource: ConfigMaps, namespace })),
    ...scaled.map(({ deployment: { metadata } }) => ({ ...metadata, verb: 'patch', resource: Deployments })),
    ...registrations.flatMap(({ resource, name }) =>
      ['create', 'update', 'delete'].map((verb) => ({ verb, resource, name })),
    ),
    ...contenders.map(({ lease: { namespace, name } }) => ({
      verb: 'get',
      resource: Leases,
      namespace,
      name,
    })),
    ...permissionsOver(workloads),
  ];
}

/** Notes the pods that run now, and returns a function that says what became of them. */
async function notePods(client: KubeClient, groups: readonly Group[]): Promise<() => Promise<PodComparison>> {
  const before = await listPods(client, groups);
  return async () => {
    // Pods are listed before workloads, so a job whose pods have been cleaned up is sure to show as ended.
    const after = await listPods(client, groups);
    const workloads = await listWorkloads(client, groups);
    const pods = workloads.flatMap((workload) => {
      const present = new Set(
        after(workload).flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : [metadata.uid])),
      );
      return before(workload)
        .filter((pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp)
        .map(({ metadata }) => ({ workload, pod: metadata.name, isKept: present.has(metadata.uid) }));
    });
    return {
      kept: pods.filter(({ isKept }) => isKept).length,
      lost: pods
        .filter(({ isKept, workload }) => !isKept && !finalCondition(workload.object))
        .map(({ workload, pod }) => ({ subject: workload.title, pod })),
    };
  };
}
