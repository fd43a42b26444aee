import { Deployments } from '@muster/kube-client';
import type { KubeClient } from '@muster/kube-client';
import { keeperOf } from './checks/keepers.ts';
import { type Cast, checkTakeover } from './checks/takeover.ts';
import { TakeoverError } from './error.ts';
import { type Deployment, replicasOf } from './installation/deployment.ts';
import { findRelease, partsOf, readParts, type Webhook } from './installation/muster.ts';
import { findOld, isNamed, type Old, type OldName } from './installation/old.ts';
import { copyOf, leadsTo, type Registration, REGISTRATIONS, serves } from './installation/registration.ts';
import { isStale } from './records.ts';
import { forecast, tends } from './rehearsal/forecast.ts';
import { blocker, type PlannedWrites, titleOf } from './report.ts';
import { DONE, Journal, type State } from './state.ts';
import { untilRestarted } from './steps/coordinators.ts';
import { untilLeading } from './steps/leases.ts';
import { refreshRecords } from './steps/records.ts';
import type { Step } from './steps/run.ts';
import { isOn, namesOf, start, stop, untilStopped } from './steps/scaling.ts';
import { removeTrainingRegistration, untilAnswering, untilRegistered } from './steps/webhooks.ts';
import { summaryOf, type Switch, switchOf, unfinishedOf } from './switch.ts';
import { type Group, groupOf, GROUPS, listWorkloads } from './workloads.ts';

export interface ReleaseOptions {
  /** Muster's namespace and Helm release. Needed only if it is installed more than once, or no longer. */
  readonly namespace?: string | undefined;
  readonly release?: string | undefined;
}

export interface TakeoverOptions extends ReleaseOptions {
  /** The Go programs' Deployments, where the search finds the wrong ones or none. */
  readonly old?: readonly OldName[] | undefined;
}

/** Finds both sides and rehearses every workload. It only reads. */
export async function planTakeover(client: KubeClient, options: TakeoverOptions = {}): Promise<Switch> {
  const deployments = await client.list(Deployments);
  const release = findRelease(deployments, { namespace: options.namespace, name: options.release });
  const parts = partsOf(deployments, release);
  const { operators, webhooks } = readParts(parts);
  if (operators.length === 0)
    throw new TakeoverError(
      `${titleOf('release', release)} has no operator; install Muster's chart with paused=true`,
    );
  const groups = GROUPS.filter(
    (group) =>
      operators.some(({ program }) => groupOf(program) === group) ||
      webhooks.some((each) => serves(each, group)),
  );

  const journal = new Journal(client, release);
  const saved = await journal.read();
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

  const cast = { old, operators, webhooks, workloads: await listWorkloads(client, groups) };
  const forecasts = await Promise.all(
    operators.map((each) =>
      forecast(client, each, cast.workloads, state.staleGroups.includes(groupOf(each.program))),
    ),
  );
  const workloads = forecasts.flatMap((each) => each.workloads);
  const findings = [
    // Its webhook has then overwritten what a rollback would have to restore.
    ...(!saved && parts.some(isOn) && old.some(isOn)
      ? [
          blocker(
            titleOf('release', release),
            "it already runs beside the Go operator; set paused=true, and apply the Go operator's webhook configuration again",
          ),
        ]
      : []),
    ...checkTakeover(cast),
    ...forecasts.flatMap((each) => each.findings),
    ...[...old, ...parts].flatMap(({ deployment }) => keeperOf(deployment)),
  ];
  return switchOf(
    {
      direction: 'takeover',
      release,
      unfinished: unfinishedOf(saved),
      old: old.map(summaryOf),
      muster: parts.map(summaryOf),
      workloads,
      findings,
    },
    {
      client,
      journal,
      state,
      groups,
      workloads: cast.workloads,
      registrations,
      scaled: [...old, ...parts],
      steps: stepsOf(cast, groups, state, workloads, journal),
      isCommitted:
        saved?.direction === 'takeover' &&
        (operators.some(isOn) ||
          (saved.step !== DONE && !old.filter(({ wanted }) => wanted > 0).every(isOn))),
    },
  );
}

/** One that an earlier run has stopped keeps the count that it had then. */
function oldOf(
  deployments: readonly Deployment[],
  named: readonly OldName[],
  saved: State | undefined,
): Old[] {
  const isInForce = saved && !(saved.direction === 'rollback' && saved.step === DONE);
  const remembered = (isInForce ? saved.old : []).filter(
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
    return live && !leadsTo(live, webhooks) ? [[key, copyOf(live)] as const] : [];
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}

function stepsOf(
  { old, operators, webhooks, workloads }: Cast,
  groups: readonly Group[],
  state: State,
  forecasts: readonly PlannedWrites[],
  journal: Journal,
): Step[] {
  const namespaces = new Map(workloads.map(({ title, object }) => [title, object.metadata.namespace ?? '']));
  const coordinators = forecasts.flatMap(({ subject, coordinators }) =>
    coordinators.map((name) => ({ namespace: namespaces.get(subject) ?? '', name })),
  );
  const steps: (Step | false)[] = [
    {
      name: 'stop-old',
      description: `Save the way back in ${journal.title}, and stop ${namesOf(old)}`,
      perform: (run) => stop(run, old),
    },
    groups.includes('training') && {
      name: 'unregister',
      description:
        "Delete training-operator's webhook configuration, which would refuse every write to a job",
      perform: (run) => removeTrainingRegistration(run, webhooks),
    },
    webhooks.length > 0 && {
      name: 'start-webhook',
      description: `Start ${namesOf(webhooks)}, and wait until it is registered and answers`,
      async perform(run) {
        await start(run, webhooks, old);
        await untilRegistered(run, webhooks);
        await untilAnswering(run, groups);
      },
    },
    state.staleGroups.length > 0 && {
      name: 'refresh-records',
      description: 'Drop whatever the Go operators have outdated in a muster/record',
      async perform(run) {
        const current = await listWorkloads(run.client, state.staleGroups);
        await refreshRecords(
          run,
          current.filter((workload) => operators.some((each) => tends(each, workload))),
        );
      },
    },
    {
      name: 'start-operators',
      description: `Start ${namesOf(operators)}`,
      staleGroups: [],
      perform: (run) => start(run, operators, old),
    },
    {
      name: 'verify',
      description: `Wait until Muster leads${coordinators.length > 0 ? ' and the coordinators have restarted' : ''}`,
      async perform(run) {
        await untilLeading(run, operators);
        await untilRestarted(run, coordinators);
        await untilStopped(run, old);
      },
    },
  ];
  return steps.filter((step) => step !== false);
}
