import { scopeOf } from '../cluster/list-workloads.ts';
import { type Attention, ATTENTION_ORDER } from '../fleet/attention.ts';
import type { FleetItem, FleetReport } from '../fleet/fleet-report.ts';
import { type Line, styled } from '../terminal/line.ts';
import { oneLine, plural } from '../terminal/text.ts';
import { age } from '../terminal/time.ts';
import { uncheckedForHangsNote } from './fleet-gaps.ts';
import { outlookSpan } from './state.ts';

const TITLES: Readonly<Record<Attention, string>> = {
  stuck: 'Stuck',
  silent: 'Silent for a long time, and may hang',
  waiting: 'Waiting for a long time, and holding accelerators',
  failed: 'Failed',
  'failed-earlier': 'Failed over a day ago',
};
const EARLIER_FAILURES_SHOWN = 5;

/** The text of `why` without a name. Unless `showsAll`, only the newest of the old failures are listed. */
export function fleetLines(report: FleetReport, showsAll: boolean, now: number): Line[] {
  const { items, totals, uncheckedForHangs, unseen } = report;
  const section = (title: string, lines: readonly Line[]): Line[] =>
    lines.length > 0 ? ['', styled('bold', title), ...lines] : [];
  const groups = [...ATTENTION_ORDER, undefined].flatMap((attention) => {
    const members = items.filter((item) => item.attention === attention);
    const isBrief = attention === undefined || attention === 'failed-earlier';
    const shown = isBrief && !showsAll ? members.slice(0, EARLIER_FAILURES_SHOWN) : members;
    const lines = shown.flatMap((item) => [heading(item, now), ...(isBrief ? [] : details(item))]);
    if (shown.length < members.length)
      lines.push(`  and ${members.length - shown.length} more, which --all lists`);
    return section(attention ? TITLES[attention] : 'The others', lines);
  });
  const needy = ATTENTION_ORDER.reduce((sum, attention) => sum + totals[attention], 0);
  return [
    oneLine(
      totals.workloads === 0
        ? `Nothing found ${scopeOf(report.namespace)}.`
        : `${needy || 'None'} of ${totals.workloads} ${scopeOf(report.namespace)} ${needy > 1 ? 'need' : 'needs'} attention.`,
    ),
    ...groups,
    ...section(
      'Could not see',
      unseen.map(({ what, why }) => `  ${oneLine(`${what} (${why})`)}`),
    ),
    ...(uncheckedForHangs > 0 ? ['', uncheckedForHangsNote(uncheckedForHangs)] : []),
  ];
}

function heading(item: FleetItem, now: number): Line {
  const { namespace, kind, name, cause, outlook, since, accelerators, heldAccelerators } = item;
  const when = since && (outlook === 'failed' ? `${age(since, now)} ago` : `for ${age(since, now)}`);
  const held = accelerators > 0 && `holds ${heldAccelerators} of ${plural(accelerators, 'accelerator')}`;
  const facts = [when, held].filter(Boolean).join(', ');
  return [
    '  ',
    styled('bold', oneLine(`${namespace} ${kind.toLowerCase()}/${name}:`)),
    ' ',
    outlookSpan(outlook, cause),
    facts && ` (${facts})`,
  ];
}

const details = ({ summary, command }: FleetItem): Line[] => [
  `    ${oneLine(summary)}`,
  ['    ', styled('dim', oneLine(command))],
];
