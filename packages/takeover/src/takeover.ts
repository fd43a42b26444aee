import { Deployments } from '@muster/kube-client';
import type { KubeClient } from '@muster/kube-client';
import { checkGitOps } from './checks/gitops.ts';
import { checkTakeover, type Inventory } from './checks/takeover.ts';
import { dryRunOperator, reconciles } from './dry-run/operator.ts';
import { TakeoverError } from './error.ts';
import { type Deployment, replicasOf } from './installation/deployment.ts';
import { componentsOf, findRelease, readComponents, type Webhook } from './installation/muster.ts';
import { findOld, isNamed, type OldDeployment, type OldName } from './installation/old.ts';
import { copyOf, pointsTo, type Registration, REGISTRATIONS, serves } from './installation/registration.ts';
import { isStale } from './records.ts';
import { blocker, type PlannedWrites, titleOf } from './report.ts';
import { DONE, type State, StateStore } from './state.ts';
import { waitForRestart } from './steps/coordinators.ts';
import { waitForLeaders } from './steps/leases.ts';
import { refreshRecords } from './steps/records.ts';
import { isScaledUp, namesOf, start, stop, waitUntilStopped } from './steps/scaling.ts';
import type { Step } from './steps/step.ts';
import { removeTrainingRegistration, waitForAdmission, waitUntilRegistered } from './steps/webhooks.ts';
import { summaryOf, type Switch, switchOf, unfinishedOf } from './switch.ts';
import { type Group, groupOf, GROUPS, listWorkloads } from './workloads.ts';

export interface ReleaseOptions {
  /** Muster's namespace and Helm release. Needed only if it is installed more than once, or has been uninstalled. */
  readonly namespace?: string | undefined;
  readonly release?: string | undefined;
}

export interface TakeoverOptions extends ReleaseOptions {
  /** The Go programs' Deployments, where the search finds the wrong ones or none. */
  readonly old?: readonly OldName[] | undefined;
}

/** Finds the Go programs and Muster's release, and makes a dry run of every workload. It only reads. */
export async function planTakeover(client: KubeClient, options: TakeoverOptions = {}): Promise<Switch> {
  const deployments = await client.list(Deployments);
  const release = findRelease(deployments, { namespace: options.namespace, name: options.release });
  const components = componentsOf(deployments, release);
  const { operators, webhooks } = readComponents(components);
  if (operators.length === 0)
    throw new TakeoverError(
      `${titleOf('release', release)} has no operator; install Muster's chart with paused=true`,
    );
  const groups = GROUPS.filter(
    (group) =>
      operators.some(({ program }) => groupOf(program) === group) ||
      webhooks.some((each) => serves(each, group)),
  );

  const store = new StateStore(client, release);
  const saved = await store.read();
  const old = oldOf(deployments, options.old ?? [], saved).filter(({ program }) =>
    groups.includes(groupOf(program)),
  );
  if (old.length === 0)
    throw new TakeoverError('found no Go operator to take over from; name its Deployment with --old');

  const registrations = REGISTRATIONS.filter(({ group }) => groups.includes(group));
  const state: State = {
    direction: 'takeover',
    step: '',
    staleGroups: groups.filter((group) => isStale(group, { old, operators }, saved?.staleGroups)),
    old: old.map(({ program, deployment: { metadata }, wanted }) => ({
      program,
      namespace: metadata.namespace ?? '',
      name: metadata.name,
      replicas: wanted,
    })),
    configurations: { ...saved?.configurations, ...(await originalsOf(client, registrations, webhooks)) },
  };

  const inventory = { old, operators, webhooks, workloads: await listWorkloads(client, groups) };
  const dryRuns = await Promise.all(
    operators.map((each) =>
      dryRunOperator(client, each, inventory.workloads, state.staleGroups.includes(groupOf(each.program))),
    ),
  );
  const workloads = dryRuns.flatMap((each) => each.workloads);
  const findings = [
    // If Muster already runs, its webhook has overwritten the configuration that a rollback would have to restore.
    ...(!saved && components.some(isScaledUp) && old.some(isScaledUp)
      ? [
          blocker(
            titleOf('release', release),
            "it already runs beside the Go operator; set paused=true, and apply the Go operator's webhook configuration again",
          ),
        ]
      : []),
    ...checkTakeover(inventory),
    ...dryRuns.flatMap((each) => each.findings),
    ...[...old, ...components].flatMap(({ deployment }) => checkGitOps(deployment)),
  ];
  return switchOf(
    {
      direction: 'takeover',
      release,
      unfinished: unfinishedOf(saved),
      old: old.map(summaryOf),
      muster: components.map(summaryOf),
      workloads,
      findings,
    },
    {
      client,
      store,
      state,
      groups,
      workloads: inventory.workloads,
      registrations,
      scaled: [...old, ...components],
      steps: stepsOf(inventory, groups, state, workloads, store),
      isCommitted:
        saved?.direction === 'takeover' &&
        (operators.some(isScaledUp) ||
          (saved.step !== DONE && !old.filter(({ wanted }) => wanted > 0).every(isScaledUp))),
    },
  );
}

/** The Go programs' Deployments. One that an earlier run has scaled to 0 keeps the replica count that the run saved. */
function oldOf(
  deployments: readonly Deployment[],
  named: readonly OldName[],
  saved: State | undefined,
): OldDeployment[] {
  const isCurrent = saved && !(saved.direction === 'rollback' && saved.step === DONE);
  const remembered = (isCurrent ? saved.old : []).filter(
    (each) =>
      deployments.some((deployment) => isNamed(deployment, each)) &&
      !named.some(({ namespace, name }) => namespace === each.namespace && name === each.name),
  );
  return findOld(deployments, [...named, ...remembered]).map(({ program, deployment }) => ({
    program,
    deployment,
    wanted: replicasOf(deployment) || (saved?.old.find((each) => isNamed(deployment, each))?.replicas ?? 0),
  }));
}

async function originalsOf(
  client: KubeClient,
  registrations: readonly Registration[],
  webhooks: readonly Webhook[],
): Promise<State['configurations']> {
  const entries = registrations.map(async ({ key, resource, name }) => {
    const live = await client.get(resource, { name });
    return live && !pointsTo(live, webhooks) ? [[key, copyOf(live)] as const] : [];
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}

function stepsOf(
  { old, operators, webhooks, workloads }: Inventory,
  groups: readonly Group[],
  state: State,
  dryRuns: readonly PlannedWrites[],
  store: StateStore,
): Step[] {
  const namespaces = new Map(workloads.map(({ title, object }) => [title, object.metadata.namespace ?? '']));
  const coordinators = dryRuns.flatMap(({ subject, coordinators }) =>
    coordinators.map((name) => ({ namespace: namespaces.get(subject) ?? '', name })),
  );
  const steps: (Step | false)[] = [
    {
      name: 'stop-old',
      description: `Save the state for a rollback in ${store.title}, and stop ${namesOf(old)}`,
      perform: (context) => stop(context, old),
    },
    groups.includes('training') && {
      name: 'unregister',
      description:
        "Delete training-operator's webhook configuration, which would refuse every write to a job",
      perform: (context) => removeTrainingRegistration(context, webhooks),
    },
    webhooks.length > 0 && {
      name: 'start-webhook',
      description: `Start ${namesOf(webhooks)}, and wait until it is registered and answers`,
      async perform(context) {
        await start(context, webhooks, old);
        await waitUntilRegistered(context, webhooks);
        await waitForAdmission(context, groups);
      },
    },
    state.staleGroups.length > 0 && {
      name: 'refresh-records',
      description: 'Drop from each muster/record what the Go operators have made out of date',
      async perform(context) {
        const current = await listWorkloads(context.client, state.staleGroups);
        await refreshRecords(
          context,
          current.filter((workload) => operators.some((each) => reconciles(each, workload))),
        );
      },
    },
    {
      name: 'start-operators',
      description: `Start ${namesOf(operators)}`,
      staleGroups: [],
      perform: (context) => start(context, operators, old),
    },
    {
      name: 'verify',
      description: `Wait until Muster leads${coordinators.length > 0 ? ' and the coordinators have restarted' : ''}`,
      async perform(context) {
        await waitForLeaders(context, operators);
        await waitForRestart(context, coordinators);
        await waitUntilStopped(context, old);
      },
    },
  ];
  return steps.filter((step) => step !== false);
}
