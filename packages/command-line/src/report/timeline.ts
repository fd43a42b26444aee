import type { Incident } from '@muster/crd-schema';
import { type Line, toned } from '../terminal/line.ts';
import { oneLine, plural, printable, someOf } from '../terminal/text.ts';
import { formatDuration, moment } from '../terminal/time.ts';
import { field, margin, type Page } from './fields.ts';

const INDENT = 2;
const MESSAGE_LINES = 8;

/** Oldest first, with a note where the record has forgotten some. */
export function timelineLines(history: readonly Incident[], page: Page): Line[] {
  return history.flatMap((incident, at) => {
    const forgotten = incident.attempt - (history[at - 1]?.attempt ?? 0) - 1;
    const gap =
      forgotten > 0 ? [toned('dim', `(${plural(forgotten, 'attempt')} no longer on record)`), ''] : [];
    return ['', ...gap, ...incidentLines(incident, page)];
  });
}

function incidentLines(incident: Incident, page: Page): Line[] {
  const { attempt, at, reason, summary, first, others } = incident;
  const line = (label: string, text: string | undefined): Line[] => field(label, text, page, INDENT);
  return [
    [
      toned('bold', `Attempt ${attempt}`),
      ` ended ${moment(at, page.now)}: `,
      toned(reason === 'Requested' ? 'yellow' : 'red', oneLine(reason)),
    ],
    ...(first
      ? [...line('First', culpritOf(first)), ...line('At', first.at), ...quote(first.message)]
      : line('Because', summary)),
    ...line('Took down', others?.count ? takenDown(others) : undefined),
    ...line('Outcome', outcomeOf(incident)),
  ];
}

function culpritOf({ pod, node, container, exitCode }: NonNullable<Incident['first']>): string {
  return [
    node ? `${pod} on node ${node}` : pod,
    ...(container ? [`container ${container}`] : []),
    ...(exitCode === undefined ? [] : [`exit code ${exitCode}`]),
  ].join(', ');
}

function takenDown({ count, pods }: NonNullable<Incident['others']>): string {
  return pods.length > 0 ? someOf(pods, 3, count) : plural(count, 'other replica');
}

/** A traceback ends with its point. The bar shows where the program's words stop and ours go on. */
function quote(message = ''): Line[] {
  const lines = printable(message).trimEnd().split('\n');
  if (lines.join('') === '') return [];
  const shown = lines.length > MESSAGE_LINES ? ['...', ...lines.slice(1 - MESSAGE_LINES)] : lines;
  return shown.map((text, at) => [margin(at === 0 ? 'Message' : '', INDENT), toned('dim', '| '), text]);
}

function outcomeOf({ action, scope, inPlace, at, recoveredAt }: Incident): string {
  if (action === 'Fail') return 'the job failed';
  const ofPod = inPlace ? 'the container restarted in place' : 'the pod was replaced';
  const free = action === 'RestartFree' ? ', at no cost in retries' : '';
  const back = recoveredAt
    ? `; all running again after ${formatDuration(Date.parse(recoveredAt) - Date.parse(at))}`
    : '';
  return `${scope === 'job' ? 'the whole job restarted' : ofPod}${free}${back}`;
}
