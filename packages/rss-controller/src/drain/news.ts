import { type EventNote, normal, type Notice, warning } from '@muster/controller-runtime';
import { type Drain, ServerAnnotation } from '@muster/crd-schema';
import { counters, drainDuration } from '../counters.ts';
import type { Grounds } from './empty.ts';
import type { Progress, Situation } from './machine.ts';

const CAUSES: Record<Drain['cause'], string> = {
  Upgrade: 'to upgrade or restart it',
  Request: 'as its deletion was asked for',
  Eviction: 'as it is being evicted',
  ScaleIn: 'as there are to be fewer servers',
  Teardown: 'as the service is being deleted',
};

const VERDICTS: Record<Grounds, (pod: string) => EventNote> = {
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

/** What to tell of the steps that drains have taken since the record was last stored. */
export function newsOf(
  before: readonly Drain[],
  progress: readonly Progress[],
  situation: Pick<Situation, 'servers' | 'isReplaced'>,
  namespace: string,
): Notice[] {
  const count = (outcome: string): Notice => ({
    counter: counters.drainsFinished,
    labels: { service_namespace: namespace, outcome },
  });
  const after = new Map(progress.map((each) => [each.drain.uid, each]));

  const forward = progress.flatMap(({ drain, grounds }): Notice[] => {
    const { pod, cause } = drain;
    const old = before.find(({ uid, startedAt }) => uid === drain.uid && startedAt === drain.startedAt);
    const started: Notice[] = [
      normal('DrainStarted', `Draining ${pod} ${CAUSES[cause]}`),
      { counter: counters.drainsStarted, labels: { service_namespace: namespace, cause } },
    ];
    const seconds = ((drain.drainedAt ?? drain.startedAt) - drain.startedAt) / 1000;
    const duration = { histogram: drainDuration, labels: { cause }, seconds };
    const isReleased = grounds && old?.step !== 'Drained';
    return [
      ...(old ? [] : started),
      ...(isReleased ? [VERDICTS[grounds](pod), count(grounds), duration] : []),
    ];
  });

  const ended = before.flatMap(({ uid, pod, step }): Notice[] => {
    const now = after.get(uid)?.drain.step;
    const holder = situation.servers.get(pod)?.metadata.uid;
    if (step === 'Readmitting' || (now !== 'Readmitting' && now !== undefined)) return [];
    if (holder === uid) return [normal('DrainCancelled', `${pod} is to stay after all`), count('Cancelled')];
    return now && situation.isReplaced(pod)
      ? [normal('ServerReplaced', `The replacement of ${pod} has registered`)]
      : [];
  });
  return [...forward, ...ended];
}
