import { RECORD_ANNOTATION } from '@muster/crd-schema';
import type {
  DeploymentSummary,
  Finding,
  Part,
  PlannedWrites,
  PodComparison,
  SwitchReport,
} from '@muster/takeover';
import { type Line, spansOf, styled } from '../terminal/line.ts';
import { table } from '../terminal/table.ts';
import { oneLine, plural } from '../terminal/text.ts';

const STYLES = { blocker: 'red', risk: 'red', warning: 'yellow' } as const;
const SEVERITIES = Object.keys(STYLES);

function section(heading: string, lines: readonly Line[]): Line[] {
  if (lines.length === 0) return [];
  return [styled('bold', heading), ...lines.map((line) => ['  ', ...spansOf(line)]), ''];
}

/** `withSteps` is false when the steps are about to run, since each is then printed as it starts. */
export function reportLines(report: SwitchReport, withSteps: boolean): Line[] {
  const { direction, unfinished, old, muster, steps, workloads, findings } = report;
  const isForward = direction === 'takeover';
  const row = (side: string, isStarted: boolean) => (each: DeploymentSummary) => [
    `${side} ${each.program}`,
    `${each.namespace}/${each.name}`,
    `${each.replicas} -> ${isStarted ? each.replicas || each.wanted : 0}`,
  ];
  const written = workloads.filter(({ writes }) => writes.length > 0);
  // Every unfinished job gets a record, and a line for each would hide the writes that need a look.
  const busy = written.filter(({ writes }) => !writes.every(isRecordPatch));
  const recorded = written.length - busy.length;
  const idle = [
    ...(recorded > 0
      ? [`${plural(recorded, 'workload')} with only the annotation ${RECORD_ANNOTATION} to write`]
      : []),
    `${plural(workloads.length - written.length, 'workload')} with nothing to write`,
  ];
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
    ...section('What Muster would write', isForward ? [...busy.flatMap(writeLines), ...idle] : []),
    ...section('Coordinators that restart once', restarts),
    ...section(
      'Findings',
      findings
        .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
        .map(findingLine),
    ),
  ];
}

const isRecordPatch = ({ verb, fields }: PlannedWrites['writes'][number]): boolean =>
  verb === 'patch' && fields.join() === `metadata.annotations.${RECORD_ANNOTATION}`;

function writeLines({ subject, writes }: PlannedWrites): Line[] {
  const rows = writes.map(({ verb, kind, name, fields }) => [verb, `${kind} ${name}`, fields.join(', ')]);
  return [subject, ...table(rows).map((line) => ['  ', ...spansOf(line)])];
}

function findingLine({ severity, subject, message }: Finding): Line {
  return [styled(STYLES[severity], `${severity}:`), ` ${subject}: ${oneLine(message)}`];
}

/** The flags that make a switch. */
export const flagsFor = (direction: SwitchReport['direction'], only: Part | undefined): string =>
  (direction === 'takeover' ? '--apply' : '--rollback') + (only ? ` --only ${only}` : '');

/** The end of a dry run. */
export function verdictLine({ direction, findings }: SwitchReport, only?: Part): Line {
  const flag = flagsFor(direction, only);
  const [blockers = 0, risks = 0] = SEVERITIES.map(
    (which) => findings.filter(({ severity }) => severity === which).length,
  );
  if (blockers > 0)
    return `Nothing was changed. ${flag} would refuse because of ${plural(blockers, 'blocker')}.`;
  if (risks > 0) return `Nothing was changed. ${flag} needs --force because of ${plural(risks, 'risk')}.`;
  return `Nothing was changed. No training pod or shuffle server would restart; go ahead with ${flag}.`;
}

export function outcomeLines(report: SwitchReport, { kept, lost }: PodComparison): Line[] {
  const { direction, release, part, helmValues = {} } = report;
  const settings = Object.entries(helmValues).map(([key, value]) => `${key}=${value}`);
  const [theirs, what] =
    part === 'mpi-operator' ? ['mpi-operator is', ' of MPIJob'] : ['The Go operators are', ''];
  const isForward = direction === 'takeover';
  const helm = `helm upgrade ${release.name} CHART --namespace ${release.namespace} --reuse-values --set ${settings.join()}`;
  return [
    `${isForward ? 'Muster is' : theirs} in charge${what}. Running pods with their uid unchanged: ${kept} of ${kept + lost.length}.`,
    ...lost.map(({ subject, pod }) => [styled('red', 'gone or replaced:'), ` ${subject}: ${pod}`]),
    '',
    `Now set ${settings.join(' and ')}, or the next Helm upgrade or GitOps sync will ${isForward ? 'stop' : 'start'} Muster:`,
    `  ${helm}`,
    ...(isForward
      ? [
          "Set the Go operators' replicas to 0 wherever they are declared. Do not delete by their manifests: those hold the CRDs, which take every job with them.",
        ]
      : []),
  ];
}
