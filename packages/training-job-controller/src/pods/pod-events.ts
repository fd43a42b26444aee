import { type EventNote, normal, warning } from '@muster/controller-runtime';
import { type Census, decidingExit, mainExit, type Member } from './census.ts';
import type { CachedPod } from './pod-source.ts';

export function exitEvents(members: readonly Member[]): EventNote[] {
  return members.flatMap((member) => {
    const exit = mainExit(member);
    return exit
      ? [normal('ExitedWithCode', `Pod ${member.pod?.metadata.name} exited with code ${exit.code}`)]
      : [];
  });
}

/** One warning per reason, however many pods share it. It names one of them, and so changes seldom. */
export function troubleEvents(census: Census): EventNote[] {
  const examples = new Map<string, CachedPod>();
  for (const { pod } of census.inState('pending', 'running')) {
    if (!pod?.trouble) continue;
    const rival = examples.get(pod.trouble.reason);
    if (!rival || pod.metadata.name < rival.metadata.name) examples.set(pod.trouble.reason, pod);
  }
  return [...examples].map(([reason, { metadata, trouble }]) =>
    warning(reason, `Pod ${metadata.name}: ${trouble?.message || reason}`),
  );
}

/** A clause such as "pod j-worker-1 failed with exit code 137 (OOMKilled)". */
export function describeFailure(member: Member): string {
  const { pod, state, group } = member;
  const subject = `pod ${pod?.metadata.name}`;
  if (state === 'disrupted') return `${subject} was deleted while it ran`;

  const exit = decidingExit(member);
  const cause = pod?.trouble && `${pod.trouble.reason}${pod.trouble.message && `: ${pod.trouble.message}`}`;
  // An eviction, or a sidecar's failure, explains more than the main container's code.
  if (!exit?.code || pod?.trouble?.reason === 'Evicted')
    return `${subject} failed${cause ? ` (${cause})` : ''}`;
  const where = exit.container === group.mainContainer ? '' : ` in init container ${exit.container}`;
  const reason = exit.reason && exit.reason !== 'Error' ? ` (${exit.reason})` : '';
  return `${subject} failed with exit code ${exit.code}${where}${reason}`;
}

export function describeFailures(members: readonly Member[]): string {
  const [first, ...others] = members;
  const more = others.length > 0 ? `, and ${others.length} more` : '';
  return first ? describeFailure(first) + more : 'a pod failed';
}
