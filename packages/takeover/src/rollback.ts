import { Deployments } from '@muster/kube-client';
import type { KubeClient } from '@muster/kube-client';
import { checkGitOps } from './checks/gitops.ts';
import { checkMpiJobCrd, compareMpiFlags } from './checks/mpi-operator.ts';
import { checkRollback } from './checks/rollback.ts';
import { TakeoverError } from './error.ts';
import { type Group, groupOf } from './installation/groups.ts';
import { type Component, componentsOf, findRelease } from './installation/muster.ts';
import { findOld, isNamed, type OldDeployment } from './installation/old.ts';
import { type Registration, REGISTRATIONS } from './installation/registration.ts';
import { helmValuesAfter, partOf, PARTS, partToRollBack } from './parts.ts';
import { blocker, type PlannedWrites, titleOf } from './report.ts';
import { DONE, type State, StateStore } from './state.ts';
import { coordinatorsOf, isMustersCoordinator, restartCoordinators } from './steps/coordinators.ts';
import { oldContenders, waitForLeaders } from './steps/leases.ts';
import { releaseShuffleServices } from './steps/records.ts';
import { isScaledUp, namesOf, start, stop, waitUntilStopped } from './steps/scaling.ts';
import type { Step } from './steps/step.ts';
import { restoreRegistrations, waitForAdmission } from './steps/webhooks.ts';
import { summaryOf, type Switch, switchOf, unfinishedOf } from './switch.ts';
import type { ReleaseOptions } from './takeover.ts';
import { listPods, listWorkloads, ShuffleServices, shuffleServicesAmong } from './workloads.ts';

/**
 * Plans a rollback from the state that a takeover saved. It only reads, and does not need Muster to be running or
 * installed.
 */
export async function planRollback(client: KubeClient, options: ReleaseOptions = {}): Promise<Switch> {
  const deployments = await client.list(Deployments);
  const release = findRelease(deployments, { namespace: options.namespace, name: options.release });
  const exist = await Promise.all(PARTS.map((each) => new StateStore(client, release, each).exists()));
  const part = options.only ?? partToRollBack(PARTS.filter((_, at) => exist[at]));
  const store = new StateStore(client, release, part);
  const saved = await store.read();
  if (!saved) throw new TakeoverError(`there is no takeover to roll back: ${store.title} does not exist`);

  const sides = { old: findOld(deployments, []), components: componentsOf(deployments, release) };
  const components = sides.components.filter((each) => partOf(each) === part);
  const old = saved.old.flatMap((each): OldDeployment[] => {
    const deployment = deployments.find((candidate) => isNamed(candidate, each));
    // A saved count of 0 means that it was stopped by hand before the takeover. If it is the only one, it gets 1
    // replica.
    const isOnly = saved.old.filter(({ program }) => program === each.program).length === 1;
    return deployment ? [{ program: each.program, deployment, wanted: each.replicas || Number(isOnly) }] : [];
  });
  const operators = components.filter(({ program }) => program !== 'webhook-server');
  const groups = [...new Set([...saved.old, ...operators].map(groupOf))];
  const registrations = REGISTRATIONS.filter(({ group }) => groups.includes(group));

  const [workloads, podsOf] = await Promise.all([listWorkloads(client, groups), listPods(client, groups)]);
  const restarts = shuffleServicesAmong(workloads).map(async (service): Promise<PlannedWrites> => {
    const coordinators = (await coordinatorsOf(client, service)).filter(isMustersCoordinator);
    const subject = titleOf(ShuffleServices.kind, service.metadata);
    return { subject, writes: [], coordinators: coordinators.map(({ metadata }) => metadata.name) };
  });
  const findings = [
    ...saved.old
      .filter((each) => !deployments.some((deployment) => isNamed(deployment, each)))
      .map((each) =>
        blocker(titleOf('Deployment', each), 'it no longer exists; create it again with 0 replicas'),
      ),
    ...(part === 'mpi-operator' ? await checkMpiJobCrd(client, 'rollback') : []),
    ...old
      .filter(({ program }) => program === 'mpi-operator')
      .flatMap(({ deployment }) =>
        compareMpiFlags(
          deployment,
          operators.map((each) => each.deployment),
        ),
      ),
    ...workloads.flatMap((workload) => checkRollback(workload, podsOf(workload), old)),
    ...[...old, ...components].flatMap(({ deployment }) => checkGitOps(deployment)),
  ];
  const state: State = { ...saved, direction: 'rollback' };
  return switchOf(
    {
      direction: 'rollback',
      release,
      part,
      helmValues: helmValuesAfter('rollback', part, sides),
      unfinished: unfinishedOf(saved),
      old: old.map(summaryOf),
      muster: components.map(summaryOf),
      workloads: await Promise.all(restarts),
      findings,
    },
    {
      client,
      store,
      state,
      groups,
      workloads,
      registrations,
      contenders: oldContenders(old),
      scaled: [...old, ...components],
      steps: stepsOf({ old, components, groups, registrations, state }),
      // Muster may also be stopped because someone paused or removed it after a finished takeover. Nobody has accepted
      // the risks of a rollback then, so that does not count.
      isCommitted:
        saved.direction === 'rollback'
          ? operators.length === 0 || !operators.every(isScaledUp)
          : saved.step !== DONE && !operators.some(isScaledUp),
    },
  );
}

interface RollbackInputs {
  readonly old: readonly OldDeployment[];
  readonly components: readonly Component[];
  readonly groups: readonly Group[];
  readonly registrations: readonly Registration[];
  readonly state: State;
}

function stepsOf({ old, components, groups, registrations, state }: RollbackInputs): Step[] {
  const controllers = old.filter(({ program }) => program === 'rss-controller');
  const others = old.filter(({ program }) => program === 'training-operator' || program === 'rss-webhook');
  const mpiOperators = old.filter(({ program }) => program === 'mpi-operator');
  // Once the Go controller runs again, any upgrade and the coordinators are its concern, and a rerun must leave them
  // alone.
  const isShuffleOurs = controllers.length > 0 && !controllers.some(isScaledUp);
  const steps: (Step | false)[] = [
    {
      name: 'stop-muster',
      description:
        components.length > 0 ? `Stop ${namesOf(components)}` : 'Find that Muster is no longer installed',
      perform: (context) => stop(context, components),
    },
    isShuffleOurs &&
      !state.staleGroups.includes('shuffle') && {
        name: 'release-services',
        description: "Cancel any drain or upgrade, and remove the shuffle services' muster/record",
        perform: releaseShuffleServices,
      },
    registrations.length > 0 && {
      name: 'restore-webhooks',
      description: 'Restore the webhook configurations',
      perform: (context) => restoreRegistrations(context, registrations, state.configurations),
    },
    others.length > 0 && {
      name: 'start-old',
      description: `Start ${namesOf(others)}, and wait until admission answers`,
      staleGroups: [...groups],
      async perform(context) {
        await start(context, others, components);
        await waitForAdmission(
          context,
          groups.filter((group) => others.some((each) => groupOf(each) === group)),
        );
      },
    },
    mpiOperators.length > 0 && {
      name: 'start-old',
      description: `Start ${namesOf(mpiOperators)}, and wait until it leads`,
      staleGroups: [...groups],
      async perform(context) {
        await start(context, mpiOperators, components);
        await waitForLeaders(context, oldContenders(mpiOperators.filter(({ wanted }) => wanted > 0)));
      },
    },
    isShuffleOurs && {
      name: 'restart-coordinators',
      description: "Restart each shuffle service's coordinators one at a time, without Muster's annotation",
      perform: (context) =>
        restartCoordinators(context).catch((error: unknown) => {
          if (!(error instanceof TakeoverError)) throw error;
          // A coordinator that never becomes available must not make a rollback impossible, so `force` goes past it.
          if (!context.force)
            throw new TakeoverError(
              `${error.message}; with --force the rest then restart together`,
              error.reason,
            );
        }),
    },
    controllers.length > 0 && {
      name: 'start-controller',
      description: `Start ${namesOf(controllers)}`,
      staleGroups: [...groups],
      perform: (context) => start(context, controllers, components),
    },
    {
      name: 'verify',
      description: 'Check that Muster has stayed stopped',
      perform: (context) => waitUntilStopped(context, components),
    },
  ];
  return steps.filter((step) => step !== false);
}
