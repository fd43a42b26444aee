import { type Notice, warning } from '@muster/controller-runtime';
import type { Incident } from '@muster/crd-schema';
import { counters, countJob } from '../counters.ts';
import type { Census, Member } from '../pods/census.ts';
import { exitEvents } from '../pods/pod-events.ts';
import { charge } from '../recovery/charge.ts';
import { type Failure, failureOf } from '../recovery/failure.ts';
import { account } from '../recovery/history.ts';
import type { Scene } from '../scene.ts';
import { title } from '../status/status.ts';

// What is new is found by comparing with what is stored, so that a restart of the operator repeats none of it.

export function newlySucceeded({ recollection: { record } }: Scene, census: Census): Member[] {
  return census.inState('succeeded').filter(({ type, index }) => !record.succeeded.get(type)?.has(index));
}

/** The failed pods in sight, by whether the job lives with them. */
export function failedPods(scene: Scene, census: Census): { newlySurvived: Failure[]; others: Failure[] } {
  const charges = census
    .inState('failed', 'disrupted')
    .flatMap((member) => (member.pod ? [charge(scene, failureOf(member, member.pod))] : []));
  const survived = charges.filter(({ action }) => action === 'Survive').map(({ failure }) => failure);
  return {
    // Only their number is stored, so the latest are taken to be the last.
    newlySurvived: scene.job.groups.flatMap(({ type }) =>
      survived
        .filter(({ member }) => member?.type === type)
        .slice(scene.status.replicaStatuses?.[type]?.failed ?? 0),
    ),
    others: charges.filter(({ action }) => action !== 'Survive').map(({ failure }) => failure),
  };
}

export function failureNotices({ framework, job }: Scene, failures: readonly Failure[]): Notice[] {
  const failed = failures.filter(({ manner }) => manner !== 'attempt' && manner !== 'crashed');
  if (failed.length === 0) return [];
  const evicted = framework.habits?.warnsOfEviction
    ? failed.filter(({ reasons }) => reasons[0] === 'Evicted')
    : [];
  return [
    ...exitEvents(failed.flatMap(({ member }) => member ?? [])),
    ...evicted.map(({ summary }) => warning(`${job.kind}Evicted`, `The ${summary}`)),
    { counter: counters.podsFailed, by: failed.length },
  ];
}

export function restartMessage({ job }: Scene, incident: Incident | undefined): string {
  const what =
    incident?.scope === 'job'
      ? `is restarting as a whole, for attempt ${incident.attempt + 1},`
      : 'is restarting';
  return `${title(job)} ${what} because ${incident ? account(incident) : 'a pod failed'}.`;
}

/** `causes` has one reason for each restart that is counted. */
export function restartNotices(
  scene: Scene,
  incident: Incident | undefined,
  causes: readonly string[],
): Notice[] {
  const { job, framework } = scene;
  const labels = {
    job_namespace: job.namespace,
    framework: framework.kind.framework,
    scope: incident?.scope ?? 'pod',
  };
  return [
    warning(`${job.kind}Restarting`, restartMessage(scene, incident)),
    countJob(counters.restarted, framework.kind, job.namespace, causes.length),
    ...causes.map((cause) => ({ counter: counters.restarts, labels: { ...labels, cause } })),
  ];
}
