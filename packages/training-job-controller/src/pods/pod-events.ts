import { type EventNote, normal, warning } from '@muster/controller-runtime';
import { type Census, mainExit, type Member } from './census.ts';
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
