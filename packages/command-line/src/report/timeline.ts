import type { Incident, RecordedError } from '@muster/crd-schema';
import { isContainerExit } from '@muster/diagnosis';
import { describeError } from '@muster/log-errors';
import { type Line, styled } from '../terminal/line.ts';
import { oneLine, plural, printable, someOf } from '../terminal/text.ts';
import { formatDuration, timeAndAge } from '../terminal/time.ts';
import { field, margin, type ReportSettings } from './fields.ts';

const INDENT = 2;
const MESSAGE_LINES = 8;

/** A node's time for a failure is not believed if it is further than this before the operator recorded the failure. */
const MAX_RECORDING_DELAY_MS = 10 * 60_000;

interface TimelineOptions {
  readonly isRestarting: boolean;
  /** The command that prints an attempt's kept log, if there is one. */
  logCommand(attempt: number): string | undefined;
}

/** The attempts, oldest first, with a note where the record has dropped some to bound its size. */
export function timelineLines(
  history: readonly Incident[],
  settings: ReportSettings,
  { isRestarting, logCommand }: TimelineOptions,
): Line[] {
  return history.flatMap((incident, at) => {
    const dropped = incident.attempt - (history[at - 1]?.attempt ?? 0) - 1;
    const gap = dropped > 0 ? [styled('dim', `(${plural(dropped, 'attempt')} no longer on record)`), ''] : [];
    const isUnderWay = isRestarting && at === history.length - 1;
    return ['', ...gap, ...incidentLines(incident, settings, isUnderWay, logCommand(incident.attempt))];
  });
}

function incidentLines(
  incident: Incident,
  settings: ReportSettings,
  isUnderWay: boolean,
  logCommand: string | undefined,
): Line[] {
  const { attempt, at, reason, summary, first, others, error, repeats, logProblem, recreatedBecause } =
    incident;
  const line = (label: string, text: string | undefined): Line[] => field(label, text, settings, INDENT);
  return [
    [
      styled('bold', `Attempt ${attempt}`),
      ` ended ${timeAndAge(at, settings.now)}: `,
      styled(reason === 'Requested' ? 'yellow' : 'red', oneLine(reason)),
    ],
    ...(first
      ? [...line('First', describeFirstFailure(first)), ...line('At', first.at)]
      : line('Because', summary)),
    // A termination message may be only the end of a launcher's banner, so the error in it is shown in its place.
    ...(isContainerExit(incident) ? [] : quote(first?.message)),
    ...errorLines(error, first?.pod, settings, INDENT),
    ...line('Repeated', repeats ? `the same error ${repeats} times in a row` : undefined),
    ...field('Log', logCommand, { ...settings, width: Infinity }, INDENT),
    ...line('No log', error || logCommand ? undefined : logProblem),
    ...line('Took down', others?.count ? describeSecondaryFailures(others) : undefined),
    ...line('Outcome', describeOutcome(incident, isUnderWay)),
    ...line('Pods', recreatedBecause && `all re-created, because ${recreatedBecause}`),
  ];
}

/** The error's pod is named unless it is `firstPod`, which the lines before have named. */
export function errorLines(
  error: RecordedError | undefined,
  firstPod: string | undefined,
  settings: ReportSettings,
  indent = 0,
): Line[] {
  if (!error) return [];
  const line = (label: string, text: string | false): Line[] =>
    field(label, text || undefined, settings, indent);
  return [
    ...line(error.kind === 'LastLines' ? 'Last wrote' : 'Error', describeError(error)),
    ...line('', error.pod !== firstPod && `in the log of ${error.pod}`),
    ...line(
      '',
      error.kind === 'PeerFailure' &&
        'usually a consequence: another rank ended, hung or could not be reached',
    ),
  ];
}

function describeFirstFailure({ pod, node, container, exitCode }: NonNullable<Incident['first']>): string {
  return [
    node ? `${pod} on node ${node}` : pod,
    ...(container ? [`container ${container}`] : []),
    ...(exitCode === undefined ? [] : [`exit code ${exitCode}`]),
  ].join(', ');
}

function describeSecondaryFailures({ count, pods }: NonNullable<Incident['others']>): string {
  return pods.length > 0 ? someOf(pods, 3, count) : plural(count, 'other replica');
}

/** Quotes the last lines of Kubernetes' explanation. It may hold a program's text, so a bar marks each line. */
function quote(message = ''): Line[] {
  const lines = printable(message).trimEnd().split('\n');
  if (lines.join('') === '') return [];
  const shown = lines.length > MESSAGE_LINES ? ['...', ...lines.slice(1 - MESSAGE_LINES)] : lines;
  return shown.map((text, at) => [margin(at === 0 ? 'Message' : '', INDENT), styled('dim', '| '), text]);
}

function failureTimeOf({ at, first }: Incident): number {
  const [recorded, happened] = [Date.parse(at), Date.parse(first?.at ?? '')];
  return happened <= recorded && recorded - happened <= MAX_RECORDING_DELAY_MS ? happened : recorded;
}

function describeOutcome(incident: Incident, isUnderWay: boolean): string {
  const { action, scope, inPlace, keepsPods, recoveredAt, limit, stopsPods } = incident;
  if (action === 'Fail')
    return `the job failed${limit ? ` because ${limit}` : ''}${stopsPods ? '; its remaining pods were stopped' : ''}`;
  if (incident.tolerated) return 'nothing was restarted, and the job went on without the pod';
  const how = keepsPods ? ' in place, keeping its healthy pods' : '';
  const ofJob = `the whole job ${isUnderWay ? 'is restarting' : 'restarted'}${how}`;
  const replacement = isUnderWay ? 'the pod is being replaced' : 'the pod was replaced';
  const ofPod = inPlace ? 'the container restarted in place' : replacement;
  const uncounted = action === 'RestartFree' ? ', without counting against backoffLimit' : '';
  const recovery = recoveredAt
    ? `; all running again after ${formatDuration(Date.parse(recoveredAt) - failureTimeOf(incident))}`
    : '';
  return `${scope === 'job' ? ofJob : ofPod}${uncounted}${recovery}`;
}
