import { type EventSpec, normal, type Report, warning } from '@muster/controller-runtime';
import { type Drain, ServerAnnotation } from '@muster/crd-schema';
import { counters, drainDuration } from '../counters.ts';
import type { ReleaseReason } from './empty.ts';
import type { DrainInput, DrainProgress } from './machine.ts';

const CAUSES: Record<Drain['cause'], string> = {
  Upgrade: 'to upgrade or restart it',
  Request: 'as its deletion was asked for',
  Eviction: 'as it is being evicted',
  ScaleIn: 'as there are to be fewer servers',
  Teardown: 'as the service is being deleted',
};

const RELEASE_EVENTS: Record<ReleaseReason, (pod: string) => EventSpec> = {
  Empty: (pod) => normal('Drained', `${pod} holds no application, and may go`),
  NotRunning: (pod) => normal('Drained', `${pod} is not running, and may go`),
  NeverRegistered: (pod) => normal('Drained', `${pod} never registered with a coordinator, and may go`),
  Override: (pod) =>
    warning(
      'DrainOverridden',
      `${pod} goes because of ${ServerAnnotation.forceDelete}, although it may hold data`,
    ),
  Deadline: (pod) =>
    warning(
      'DrainDeadlineExceeded',
      `${pod} goes because its drain deadline has passed, although it may hold data`,
    ),
};

/** The events and metrics for the steps that drains have taken since the record was last stored. */
export function reportTransitions(
  before: readonly Drain[],
  progress: readonly DrainProgress[],
  input: Pick<DrainInput, 'servers' | 'isReplaced'>,
  namespace: string,
): Report[] {
  const count = (outcome: string): Report => ({
    counter: counters.drainsFinished,
    labels: { service_namespace: namespace, outcome },
  });
  const after = new Map(progress.map((each) => [each.drain.uid, each]));

  const forward = progress.flatMap(({ drain, releaseReason }): Report[] => {
    const { pod, cause } = drain;
    const old = before.find(({ uid, startedAt }) => uid === drain.uid && startedAt >= drain.startedAt);
    const started: Report[] = [
      normal('DrainStarted', `Draining ${pod} ${CAUSES[cause]}`),
      { counter: counters.drainsStarted, labels: { service_namespace: namespace, cause } },
    ];
    const seconds = ((drain.drainedAt ?? drain.startedAt) - drain.startedAt) / 1000;
    const duration = { histogram: drainDuration, labels: { cause }, seconds };
    const isReleased = releaseReason && old?.step !== 'Drained';
    return [
      ...(old ? [] : started),
      ...(isReleased ? [RELEASE_EVENTS[releaseReason](pod), count(releaseReason), duration] : []),
    ];
  });

  const ended = before.flatMap(({ uid, pod, step }): Report[] => {
    const now = after.get(uid)?.drain.step;
    const holder = input.servers.get(pod)?.metadata.uid;
    if (step === 'Readmitting' || (now !== 'Readmitting' && now !== undefined)) return [];
    if (holder === uid && after.get(uid)?.drain.postponed)
      return [
        normal('DrainPostponed', `${pod} still has applications, so an idle shuffle server is drained first`),
        count('Postponed'),
      ];
    if (holder === uid) return [normal('DrainCancelled', `${pod} is to stay after all`), count('Cancelled')];
    return now && input.isReplaced(pod)
      ? [normal('ServerReplaced', `The replacement of ${pod} has registered`)]
      : [];
  });
  return [...forward, ...ended];
}
