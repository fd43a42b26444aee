import type { Event } from '@muster/kubernetes-api/core/v1';

export function timeOf({ series, lastTimestamp, eventTime, metadata }: Event): string {
  return series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? '';
}

/** Groups events by the uid of the object that they are about, newest first. */
export function indexEvents(events: readonly Event[] = []): ReadonlyMap<string, readonly Event[]> {
  const index = new Map<string, Event[]>();
  for (const event of events.toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)))) {
    const uid = event.involvedObject.uid ?? '';
    if (!index.get(uid)?.push(event)) index.set(uid, [event]);
  }
  return index;
}
