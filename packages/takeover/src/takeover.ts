import { Deployments } from '@muster/kube-client';
import type { KubeClient } from '@muster/kube-client';
import { checkGitOps } from './checks/gitops.ts';
import { checkMpiJobCrd, checkMpiJobTakeover, checkMpiJobV1Crd } from './checks/mpi-operator.ts';
import { checkTakeover, type Inventory } from './checks/takeover.ts';
import { dryRunOperator, reconciles } from './dry-run/operator.ts';
import { TakeoverError } from './error.ts';
import { type Deployment, nameOf, replicasOf } from './installation/deployment.ts';
import { type Group, groupOf, GROUPS } from './installation/groups.ts';
import {
  componentsOf,
  findRelease,
  readComponents,
  type ReleaseName,
  type Webhook,
} from './installation/muster.ts';
import {
  findOld,
  type GoName,
  goNamesOf,
  isNamed,
  type OldDeployment,
  type OldNames,
} from './installation/old.ts';
import { copyOf, pointsTo, type Registration, REGISTRATIONS, serves } from './installation/registration.ts';
import { helmValuesAfter, partOf, PARTS, partToTakeOver } from './parts.ts';
import { isStale } from './records.ts';
import { blocker, type Finding, type Part, type PlannedWrites, titleOf, warning } from './report.ts';
import { DONE, type State, StateStore } from './state.ts';
import { waitForRestart } from './steps/coordinators.ts';
import { musterContenders, oldContenders, waitForExpiry, waitForLeaders } from './steps/leases.ts';
import { refreshRecords } from './steps/records.ts';
import { isScaledUp, namesOf, start, stop, waitUntilStopped } from './steps/scaling.ts';
import type { Step } from './steps/step.ts';
import { removeTrainingRegistration, waitForAdmission, waitUntilRegistered } from './steps/webhooks.ts';
import { summaryOf, type Switch, switchOf, unfinishedOf } from './switch.ts';
import { listPods, listWorkloads, unservedTrainingKinds } from './workloads.ts';

export interface ReleaseOptions {
  /** Muster's namespace and Helm release. Needed only if it is installed more than once, or has been uninstalled. */
  readonly namespace?: string | undefined;
  readonly release?: string | undefined;
  /** Which Go operators to switch. Needed only if both mpi-operator and another could be meant. */
  readonly only?: Part | undefined;
}

export interface TakeoverOptions extends ReleaseOptions, OldNames {}

const NO_OPERATOR: Readonly<Record<Part, string>> = {
  'mpi-operator':
    'does not run MPIJob v2beta1; upgrade it with MPIJob in trainingOperator.kinds, trainingOperator.mpiJobVersion=v2beta1 and trainingOperator.mpiPaused=true',
  others:
    "has no operator to replace training-operator or Uniffle's; install Muster's chart with paused=true",
};

/** Finds the Go programs and Muster's release, and makes a dry run of every workload. It only reads. */
export async function planTakeover(client: KubeClient, options: TakeoverOptions = {}): Promise<Switch> {
  const deployments = await client.list(Deployments);
  const release = findRelease(deployments, { namespace: options.namespace, name: options.release });
  const named = goNamesOf(options);
  const states = await statesOf(client, release);
  const sides = {
    old: oldOf(deployments, named, [...states.values()]),
    components: componentsOf(deployments, release),
  };
  const part =
    options.only ??
    partToTakeOver(
      sides,
      PARTS.filter((each) => unfinishedOf(states.get(each))),
    );
  const components = sides.components.filter((each) => partOf(each) === part);
  const { operators, webhooks } = readComponents(components);
  if (operators.length === 0) throw new TakeoverError(`${titleOf('release', release)} ${NO_OPERATOR[part]}`);
  const groups = GROUPS.filter(
    (group) =>
      operators.some((each) => groupOf(each) === group) || webhooks.some((each) => serves(each, group)),
  );

  const store = new StateStore(client, release, part);
  const saved = await store.read();
  const old = sides.old.filter((each) => groups.includes(groupOf(each)));
  if (old.length === 0)
    throw new TakeoverError(
      `found no ${part === 'mpi-operator' ? part : 'Go operator'} to take over from; name its Deployment with --old`,
    );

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

  const inventory = {
    old,
    operators,
    webhooks,
    workloads: await listWorkloads(client, groups),
    unservedKinds: await unservedTrainingKinds(client),
  };
  const dryRuns = await Promise.all(
    operators.map((each) =>
      dryRunOperator(client, each, inventory.workloads, state.staleGroups.includes(groupOf(each))),
    ),
  );
  const workloads = dryRuns.flatMap((each) => each.workloads);
  const findings = [
    ...(part === 'mpi-operator'
      ? await checkMpiOperator(client, inventory)
      : await checkMpiJobV1Crd(client, operators)),
    // If Muster already runs, its webhook has overwritten the configuration that a rollback would have to restore.
    ...(part === 'others' && !saved && components.some(isScaledUp) && old.some(isScaledUp)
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
      part,
      helmValues: helmValuesAfter('takeover', part, sides),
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
      contenders: [...oldContenders(old), ...musterContenders(operators)],
      scaled: [...old, ...components],
      steps: stepsOf(inventory, groups, state, workloads, store),
      isCommitted:
        saved?.direction === 'takeover' &&
        (operators.some(isScaledUp) ||
          (saved.step !== DONE && !old.filter(({ wanted }) => wanted > 0).every(isScaledUp))),
    },
  );
}

/** The saved state of each part. One that is damaged is left out, so that it stops only a switch of its own part. */
async function statesOf(client: KubeClient, release: ReleaseName): Promise<Map<Part, State>> {
  const states = new Map<Part, State>();
  for (const part of PARTS) {
    const state = await new StateStore(client, release, part).read().catch((error: unknown) => {
      if (!(error instanceof TakeoverError)) throw error;
    });
    if (state) states.set(part, state);
  }
  return states;
}

async function checkMpiOperator(
  client: KubeClient,
  { old, operators, workloads }: Inventory,
): Promise<Finding[]> {
  const podsOf = await listPods(client, ['mpi']);
  const running = old.some(isScaledUp) ? operators.filter(isScaledUp) : [];
  return [
    ...(await checkMpiJobCrd(client, 'takeover')),
    ...running.map(({ deployment }) =>
      warning(
        nameOf(deployment),
        'it already runs beside mpi-operator; take over now, or set trainingOperator.mpiPaused=true',
      ),
    ),
    ...workloads
      .filter((workload) => operators.some((each) => reconciles(each, workload)))
      .flatMap((workload) => checkMpiJobTakeover(workload, podsOf(workload))),
  ];
}

/** The Go programs' Deployments. One that an earlier run has scaled to 0 keeps the replica count that the run saved. */
function oldOf(
  deployments: readonly Deployment[],
  named: readonly GoName[],
  states: readonly State[],
): OldDeployment[] {
  const saved = states.flatMap(({ old }) => old);
  const current = states.filter(({ direction, step }) => !(direction === 'rollback' && step === DONE));
  const remembered = current
    .flatMap(({ old }) => old)
    .filter(
      (each) =>
        deployments.some((deployment) => isNamed(deployment, each)) &&
        !named.some(({ namespace, name }) => namespace === each.namespace && name === each.name),
    );
  return findOld(deployments, [...named, ...remembered]).map(({ program, deployment }) => ({
    program,
    deployment,
    wanted: replicasOf(deployment) || (saved.find((each) => isNamed(deployment, each))?.replicas ?? 0),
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
    oldContenders(old).length > 0 && {
      name: 'await-lease',
      description: "Wait until mpi-operator's Lease has expired",
      perform: (context) => waitForExpiry(context, oldContenders(old)),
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
        await waitForLeaders(context, musterContenders(operators));
        await waitForRestart(context, coordinators);
        await waitUntilStopped(context, old);
      },
    },
  ];
  return steps.filter((step) => step !== false);
}
