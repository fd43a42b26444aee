import { formatRanges } from '@muster/crd-schema';
import type { LastLine, LastOutput } from '@muster/diagnosis';
import { type Line, styled } from '../terminal/line.ts';
import { table } from '../terminal/table.ts';
import { plural } from '../terminal/text.ts';
import { age } from '../terminal/time.ts';
import { abridge } from './replicas.ts';

const ROWS_SHOWN = 6;
/** Replicas share a row if one has been silent for no more than twice as long as the other, and this much more. */
const SAME_TIME_MS = 30_000;

type Group = [newest: LastLine, ...older: LastLine[]];

/** When the replicas last wrote and what, newest first. Those that wrote alike share a row. */
export function lastOutputLines(output: LastOutput | undefined, now: number): Line[] {
  if (!output) return [];
  const { total, replicas } = output;
  // Numbers tell which rank is behind, so lines that differ in them are grouped only if there are too many to show.
  const exact = groupsOf(replicas, now, (text) => text);
  const groups =
    exact.length > ROWS_SHOWN ? groupsOf(replicas, now, (text) => text.replace(/\d+/g, '0')) : exact;
  // The replicas that have been silent for longest matter most, so those in the middle are left out.
  const hidden = groups.length > ROWS_SHOWN ? groups.slice(2, 3 - ROWS_SHOWN) : [];
  const rows = groups
    .filter((group) => !hidden.includes(group))
    .map((group) => [namesOf(group), agesOf(group, now), group[0].at ? `| ${group[0].text}` : '']);
  const sample = replicas.length < total ? ` (${replicas.length} of ${plural(total, 'replica')} read)` : '';
  return [
    '',
    [styled('bold', 'Last output'), sample],
    ...table(rows).map((row) => ['  ', ...[row].flat()]),
    ...(hidden.length > 0 ? [`  and ${plural(hidden.flat().length, 'replica')} with other lines`] : []),
  ];
}

function groupsOf(replicas: readonly LastLine[], now: number, keyOf: (text: string) => string): Group[] {
  const silenceOf = ({ at }: LastLine): number =>
    at ? Math.max(0, now - Date.parse(at)) : Number.MAX_SAFE_INTEGER;
  const groups: Group[] = [];
  for (const line of replicas.toSorted((a, b) => silenceOf(a) - silenceOf(b))) {
    const group = groups.find(
      ([newest]) =>
        keyOf(newest.text ?? '') === keyOf(line.text ?? '') &&
        silenceOf(line) <= 2 * silenceOf(newest) + SAME_TIME_MS,
    );
    if (group) group.push(line);
    else groups.push([line]);
  }
  return groups;
}

/** Such as `master 0, worker 0-6`. */
function namesOf(group: Group): string {
  return [...new Set(group.map(({ type }) => type))]
    .sort()
    .map((type) => {
      const indexes = new Set(group.filter((line) => line.type === type).map(({ index }) => index));
      return `${type} ${abridge(formatRanges(indexes))}`;
    })
    .join(', ');
}

function agesOf(group: Group, now: number): string {
  if (!group[0].at) return 'nothing in the log';
  return `${[...new Set([age(group[0].at, now), age(group.at(-1)?.at, now)])].join(' to ')} ago`;
}
