import { isDeepStrictEqual } from 'node:util';
import { type EventNote, type Poll, warning } from '@muster/controller-runtime';
import type { Census, Member } from '../pods/census.ts';
import { logProbe, type LogQuery } from '../probes/log-probe.ts';
import type { Failure } from '../recovery/failure.ts';
import type { Scene } from '../scene.ts';

const KEY = 'logs';

/** Only an attempt that is up can stall: replicas that wait for a peer are rightly silent. */
export function pollLogs({ job, framework }: Scene, census: Census): Poll<LogQuery>[] {
  const { stallTimeoutMs } = job.policy;
  if (stallTimeoutMs === undefined || census.inState('running', 'succeeded', 'failed').length < job.total)
    return [];
  // With no kubelet to ask, the API server answers with an empty log.
  if (census.inState('running').some(({ pod }) => !pod?.node)) return [];
  const lead = framework.lead(job);
  const pods = census
    .inState('running')
    .sort(
      (a, b) =>
        Number(b.type === lead) - Number(a.type === lead) ||
        a.type.localeCompare(b.type) ||
        a.index - b.index,
    )
    .map(({ pod, group }) => ({
      name: pod?.metadata.name ?? '',
      uid: pod?.metadata.uid ?? '',
      container: group.mainContainer,
    }));
  const target = { namespace: job.namespace, pods, seconds: Math.ceil(stallTimeoutMs / 1000) };
  return pods.length > 0
    ? [{ key: KEY, probe: logProbe, target, everyMs: Math.min(Math.max(stallTimeoutMs / 4, 1000), 60_000) }]
    : [];
}

export function stall(scene: Scene, census: Census): Failure | undefined {
  const reading = scene.observed.reading(logProbe, KEY);
  const [poll] = reading?.value.kind === 'silent' ? pollLogs(scene, census) : [];
  if (!reading || !poll || !isDeepStrictEqual(poll.target, reading.target)) return undefined;

  // A container that has only just started has not had its time.
  const { seconds } = poll.target;
  const startedAt = ({ pod }: Member): number =>
    Date.parse(pod?.runningSince ?? pod?.metadata.creationTimestamp ?? '');
  const haveHadTime = census
    .inState('running')
    .every((member) => reading.startedAt - startedAt(member) >= seconds * 1000);
  return haveHadTime
    ? {
        manner: 'attempt',
        reasons: ['Stalled'],
        summary: `no replica has written to its log for ${seconds} s`,
      }
    : undefined;
}

/** So that nobody relies on a watchdog that is blind. */
export function blindness({ observed }: Scene): EventNote[] {
  const value = observed.reading(logProbe, KEY)?.value;
  return value?.kind === 'unreadable'
    ? [warning('LogsUnreadable', `A stall cannot be told, as a log cannot be read: ${value.problem}`)]
    : [];
}
