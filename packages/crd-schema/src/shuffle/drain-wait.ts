import type { DrainHolder, DrainStatus } from './status.ts';

/** What a drain waits for, followed by the applications that hold it, for a message that has no field for those. */
export function describeDrainWait({
  waitingFor,
  holders = [],
  applications = 0,
}: Pick<DrainStatus, 'waitingFor' | 'holders' | 'applications'>): string {
  if (holders.length === 0 || !/^\d+ applications? /.test(waitingFor)) return waitingFor;
  const more = applications > holders.length ? ` and ${applications - holders.length} more` : '';
  return `${waitingFor}: ${holders.map(describeHolder).join(', ')}${more}`;
}

function describeHolder({ id, user, startedAt }: DrainHolder): string {
  const details = [user && `user ${oneWord(user)}`, startedAt && `since ${startedAt}`].filter(Boolean);
  return oneWord(id) + (details.length > 0 ? ` (${details.join(', ')})` : '');
}

/** Other people choose these names. Without spaces, a name cannot pass for another sentence of the message. */
const oneWord = (name: string): string => name.replace(/\s/g, '_');
