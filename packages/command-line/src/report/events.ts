import type { Event } from '@muster/kubernetes-api/core/v1';
import { type Line, styled } from '../terminal/line.ts';
import { type Row, table } from '../terminal/table.ts';
import { plural, someOf } from '../terminal/text.ts';
import { age } from '../terminal/time.ts';

const MAX_ROWS = 20;

interface EventGroup {
  latest: Event;
  count: number;
  readonly objects: Set<string>;
}

const timeOf = ({ series, lastTimestamp, eventTime, metadata }: Event): string | undefined =>
  series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp;
const byTime = (a: Event, b: Event): number => Date.parse(timeOf(a) ?? '') - Date.parse(timeOf(b) ?? '');
const isWarning = ({ latest }: EventGroup): boolean => latest.type === 'Warning';

/** One row for each kind of event, with its latest message, the oldest first. If not all fit, warnings are kept first. */
export function eventLines(events: readonly Event[], now: number): Line[] {
  const groups = groupEvents(events);
  if (groups.length === 0) return [[styled('bold', 'Events'), ': none']];
  const shown = groups
    .sort((a, b) => Number(isWarning(a)) - Number(isWarning(b)) || byTime(a.latest, b.latest))
    .slice(-MAX_ROWS)
    .sort((a, b) => byTime(a.latest, b.latest));
  const header = ['LAST SEEN', 'TYPE', 'REASON', 'COUNT', 'OBJECT', 'MESSAGE'];
  const hidden = groups.length - shown.length;
  return [
    styled('bold', 'Events'),
    ...table([header, ...shown.map((group) => rowOf(group, now))]),
    ...(hidden > 0 ? [`and ${plural(hidden, 'more row')}; see 'kubectl events'`] : []),
  ];
}

function groupEvents(events: readonly Event[]): EventGroup[] {
  const groups = new Map<string, EventGroup>();
  for (const event of events.toSorted(byTime)) {
    const { involvedObject, type, reason, message = '', series, count } = event;
    // The messages of different replicas differ in names, addresses and durations, which nearly always have a digit.
    const words = message.split(' ').filter((word) => !/\d/.test(word));
    const key = JSON.stringify([involvedObject.kind, type, reason, words]);
    const group = groups.get(key) ?? { latest: event, count: 0, objects: new Set() };
    groups.set(key, group);
    group.latest = event;
    group.count += series?.count ?? (count || 1);
    group.objects.add(`${involvedObject.kind?.toLowerCase()}/${involvedObject.name}`);
  }
  return [...groups.values()];
}

function rowOf(group: EventGroup, now: number): Row {
  const { latest, count, objects } = group;
  return [
    age(timeOf(latest), now),
    styled(isWarning(group) ? 'yellow' : undefined, latest.type ?? ''),
    latest.reason ?? '',
    `${count}`,
    someOf([...objects].reverse(), 1),
    latest.message ?? '',
  ];
}
