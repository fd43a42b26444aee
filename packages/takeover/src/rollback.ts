import { Deployments } from '@muster/kube-client';
import type { KubeClient } from '@muster/kube-client';
import { keeperOf } from './checks/keepers.ts';
import { checkRollback } from './checks/rollback.ts';
import { TakeoverError } from './error.ts';
import { findRelease, type Part, partsOf } from './installation/muster.ts';
import { isNamed, type Old } from './installation/old.ts';
import { type Registration, REGISTRATIONS } from './installation/registration.ts';
import { blocker, type PlannedWrites, titleOf } from './report.ts';
import { DONE, Journal, type State } from './state.ts';
import { coordinatorsOf, handBackCoordinators, isMustersCoordinator } from './steps/coordinators.ts';
import { releaseServices } from './steps/records.ts';
import type { Step } from './steps/run.ts';
import { isOn, namesOf, start, stop, untilStopped } from './steps/scaling.ts';
import { restoreRegistrations, untilAnswering } from './steps/webhooks.ts';
import { summaryOf, type Switch, switchOf, unfinishedOf } from './switch.ts';
import type { ReleaseOptions } from './takeover.ts';
import { type Group, groupOf, listPods, listWorkloads, servicesAmong, ShuffleServices } from './workloads.ts';

/** Plans the way back from what a takeover saved. It only reads, and needs nothing of Muster to work. */
export async function planRollback(client: KubeClient, options: ReleaseOptions = {}): Promise<Switch> {
  const deployments = await client.list(Deployments);
  const release = findRelease(deployments, { namespace: options.namespace, name: options.release });
  const journal = new Journal(client, release);
  const saved = await journal.read();
  if (!saved) throw new TakeoverError(`there is no takeover to roll back: ${journal.title} does not exist`);

  const parts = partsOf(deployments, release);
  const old = saved.old.flatMap((each): Old[] => {
    const deployment = deployments.find((candidate) => isNamed(candidate, each));
    // It may have been stopped by hand before the takeover.
    const isOnly = saved.old.filter(({ program }) => program === each.program).length === 1;
    return deployment ? [{ program: each.program, deployment, wanted: each.replicas || Number(isOnly) }] : [];
  });
  const operators = parts.filter(({ program }) => program !== 'webhook-server');
  const groups = [...new Set([...saved.old, ...operators].map(({ program }) => groupOf(program)))];
  const registrations = REGISTRATIONS.filter(({ group }) => groups.includes(group));

  const [workloads, podsOf] = await Promise.all([listWorkloads(client, groups), listPods(client, groups)]);
  const restarts = servicesAmong(workloads).map(async (service): Promise<PlannedWrites> => {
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
    ...workloads.flatMap((workload) => checkRollback(workload, podsOf(workload), old)),
    ...[...old, ...parts].flatMap(({ deployment }) => keeperOf(deployment)),
  ];
  const state: State = { ...saved, direction: 'rollback' };
  return switchOf(
    {
      direction: 'rollback',
      release,
      unfinished: unfinishedOf(saved),
      old: old.map(summaryOf),
      muster: parts.map(summaryOf),
      workloads: await Promise.all(restarts),
      findings,
    },
    {
      client,
      journal,
      state,
      groups,
      workloads,
      registrations,
      scaled: [...old, ...parts],
      steps: stepsOf({ old, parts, groups, registrations, state }),
      // Whoever paused or removed Muster after a finished takeover has accepted no risk yet.
      isCommitted:
        saved.direction === 'rollback'
          ? operators.length === 0 || !operators.every(isOn)
          : saved.step !== DONE && !operators.some(isOn),
    },
  );
}

interface WayBack {
  readonly old: readonly Old[];
  readonly parts: readonly Part[];
  readonly groups: readonly Group[];
  readonly registrations: readonly Registration[];
  readonly state: State;
}

function stepsOf({ old, parts, groups, registrations, state }: WayBack): Step[] {
  const controllers = old.filter(({ program }) => program === 'rss-controller');
  const others = old.filter(({ program }) => program !== 'rss-controller');
  // Once the Go controller runs, an upgrade and the coordinators are its own.
  const isShuffleOurs = controllers.length > 0 && !controllers.some(isOn);
  const steps: (Step | false)[] = [
    {
      name: 'stop-muster',
      description: parts.length > 0 ? `Stop ${namesOf(parts)}` : 'Find that Muster is no longer installed',
      perform: (run) => stop(run, parts),
    },
    isShuffleOurs &&
      !state.staleGroups.includes('shuffle') && {
        name: 'release-services',
        description: "Call off any drain or upgrade, and remove the shuffle services' muster/record",
        perform: releaseServices,
      },
    {
      name: 'restore-webhooks',
      description: 'Restore the webhook configurations',
      perform: (run) => restoreRegistrations(run, registrations, state.configurations),
    },
    others.length > 0 && {
      name: 'start-old',
      description: `Start ${namesOf(others)}, and wait until admission answers`,
      staleGroups: [...groups],
      async perform(run) {
        await start(run, others, parts);
        await untilAnswering(
          run,
          groups.filter((group) => others.some(({ program }) => groupOf(program) === group)),
        );
      },
    },
    isShuffleOurs && {
      name: 'restart-coordinators',
      description: "Restart each service's coordinators one at a time, without Muster's annotation",
      perform: (run) =>
        handBackCoordinators(run).catch((error: unknown) => {
          if (!(error instanceof TakeoverError)) throw error;
          // A coordinator that never comes up must not bar the way back.
          if (!run.force)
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
      perform: (run) => start(run, controllers, parts),
    },
    {
      name: 'verify',
      description: 'Check that Muster has stayed stopped',
      perform: (run) => untilStopped(run, parts),
    },
  ];
  return steps.filter((step) => step !== false);
}
