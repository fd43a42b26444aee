import type { DeploymentSummary, Finding, Forecast, Outcome, Report } from '@muster/takeover';
import { type Line, spansOf, toned } from '../terminal/line.ts';
import { table } from '../terminal/table.ts';
import { oneLine } from '../terminal/text.ts';

const TONES = { blocker: 'red', risk: 'red', warning: 'yellow' } as const;
const SEVERITIES = Object.keys(TONES);

const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? '' : 's'}`;

function section(heading: string, lines: readonly Line[]): Line[] {
  if (lines.length === 0) return [];
  return [toned('bold', heading), ...lines.map((line) => ['  ', ...spansOf(line)]), ''];
}

/** The steps are left out where they are about to be shown one by one. */
export function reportLines(report: Report, withSteps: boolean): Line[] {
  const { direction, unfinished, old, muster, steps, workloads, findings } = report;
  const isForward = direction === 'takeover';
  const row = (side: string, isStarted: boolean) => (each: DeploymentSummary) => [
    `${side} ${each.program}`,
    `${each.namespace}/${each.name}`,
    `${each.replicas} -> ${isStarted ? each.replicas || each.wanted : 0}`,
  ];
  const busy = workloads.filter(({ writes }) => writes.length > 0);
  const idle = `${count(workloads.length - busy.length, 'workload')} with nothing to write`;
  const restarts = workloads
    .filter(({ coordinators }) => coordinators.length > 0)
    .map(({ subject, coordinators }) => `${subject}: ${coordinators.join(', then ')}`);
  return [
    ...(unfinished ? [`Earlier, ${oneLine(unfinished)}.`, ''] : []),
    ...section(
      'Replicas',
      table([...old.map(row('Go', !isForward)), ...muster.map(row('Muster', isForward))]),
    ),
    ...section('Steps', withSteps ? steps.map((step, at) => `${at + 1}. ${step}`) : []),
    ...section('What Muster would write', isForward ? [...busy.flatMap(writeLines), idle] : []),
    ...section('Coordinators that restart once', restarts),
    ...section(
      'Findings',
      findings
        .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
        .map(findingLine),
    ),
  ];
}

function writeLines({ subject, writes }: Forecast): Line[] {
  const rows = writes.map(({ verb, kind, name, fields }) => [verb, `${kind} ${name}`, fields.join(', ')]);
  return [subject, ...table(rows).map((line) => ['  ', ...spansOf(line)])];
}

function findingLine({ severity, subject, message }: Finding): Line {
  return [toned(TONES[severity], `${severity}:`), ` ${subject}: ${oneLine(message)}`];
}

/** The end of a dry run. */
export function verdictLine({ direction, findings }: Report): Line {
  const flag = direction === 'takeover' ? '--apply' : '--rollback';
  const [blockers = 0, risks = 0] = SEVERITIES.map(
    (which) => findings.filter(({ severity }) => severity === which).length,
  );
  if (blockers > 0)
    return `Nothing was changed. ${flag} would refuse because of ${count(blockers, 'blocker')}.`;
  if (risks > 0) return `Nothing was changed. ${flag} needs --force because of ${count(risks, 'risk')}.`;
  return `Nothing was changed. No training pod or shuffle server would restart; go ahead with ${flag}.`;
}

export function outcomeLines({ direction, release }: Report, { kept, lost }: Outcome): Line[] {
  const isForward = direction === 'takeover';
  const helm = `helm upgrade ${release.name} CHART --namespace ${release.namespace} --reuse-values --set paused=${!isForward}`;
  return [
    `${isForward ? 'Muster is' : 'The Go operators are'} in charge. Running pods with their uid unchanged: ${kept} of ${kept + lost.length}.`,
    ...lost.map(({ subject, pod }) => [toned('red', 'gone or replaced:'), ` ${subject}: ${pod}`]),
    '',
    `Now set paused=${!isForward}, or the next Helm upgrade or GitOps sync will ${isForward ? 'stop' : 'start'} Muster:`,
    `  ${helm}`,
    ...(isForward
      ? [
          "Set the Go operators' replicas to 0 wherever they are declared. Do not delete by their manifests: those hold the CRDs, which take every job with them.",
        ]
      : []),
  ];
}
