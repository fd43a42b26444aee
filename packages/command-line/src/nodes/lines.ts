import { TrainingAnnotation } from '@muster/crd-schema';
import { scopeOf } from '../cluster/list-workloads.ts';
import { field, type ReportSettings } from '../report/fields.ts';
import { sum } from '../report/summary.ts';
import { type Line, type Span, type Style, styled } from '../terminal/line.ts';
import { type Row, table } from '../terminal/table.ts';
import { oneLine, plural, someOf } from '../terminal/text.ts';
import { age } from '../terminal/time.ts';
import type { DrainEffect, DrainOutcome } from './drain-effect.ts';
import { titleOf } from '../report/workload-name.ts';
import type { NodeReport } from './ranking.ts';
import type { NodeDetail } from './read.ts';

const MAX_INCIDENTS = 20;
const SCOPE_CAUTION = 'The job then restarts after errors too, so it should have a backoffLimit.';

const STYLES: Partial<Record<DrainOutcome, Style>> = {
  Fail: 'red',
  LoseData: 'red',
  GoOn: 'green',
  None: 'green',
};

/** As in `kubectl get nodes`. */
function statusSpan({ status, cordoned }: NodeReport): Span {
  if (!status) return '?';
  return styled(status === 'Ready' ? 'green' : 'red', cordoned ? `${status},SchedulingDisabled` : status);
}

const reasonsOf = ({ reasons }: NodeReport): string =>
  Object.entries(reasons)
    .map(([reason, count]) => `${reason}=${count}`)
    .join(',');

export function nodesTable(nodes: readonly NodeReport[], now: number, headers: boolean): Line[] {
  const rows = nodes.map((node): Row => {
    const { name, failedJobs, failures, lastFailureAt, running } = node;
    const named = failedJobs.slice(0, 3).map(({ namespace, name }) => `${namespace}/${name}`);
    const more = failedJobs.length > named.length ? [`+${failedJobs.length - named.length}`] : [];
    return [
      name,
      statusSpan(node),
      `${failedJobs.length}`,
      `${failures}`,
      reasonsOf(node) || '-',
      lastFailureAt ? age(lastFailureAt, now) : '-',
      running ? `${running.length}` : '?',
      running ? `${sum(running.map(({ accelerators }) => accelerators))}` : '?',
      [...named, ...more].join(',') || '-',
    ];
  });
  const header = [
    'NAME',
    'STATUS',
    'FAILED-JOBS',
    'FAILURES',
    'REASONS',
    'LAST',
    'RUNNING',
    'ACCELERATORS',
    'JOBS',
  ];
  return table(headers ? [header, ...rows] : rows);
}

export function nodeLines(node: NodeDetail, settings: ReportSettings): Line[] {
  const { name, status, failedJobs, failures } = node;
  const title = styled('bold', `Node ${name}`);
  return [
    status ? [title, ' is ', statusSpan(node)] : title,
    failures > 0
      ? `${plural(failedJobs.length, 'job')} failed first here, ${plural(failures, 'time')} in all.`
      : `No failure of a job ${scopeOf(node.namespace)} counts against it.`,
    ...incidentLines(node, settings.now),
    ...drainLines(node, settings),
  ];
}

function incidentLines({ incidents }: NodeReport, now: number): Line[] {
  if (incidents.length === 0) return [];
  // Those that count come first, so that many preemptions cannot hide them.
  const rows = incidents
    .toSorted((a, b) => Number(!!a.notCountedBecause) - Number(!!b.notCountedBecause))
    .slice(0, MAX_INCIDENTS)
    .map(({ at, job, reason, count, summary, notCountedBecause }): Row => [
      at ? age(at, now) : '-',
      titleOf(job),
      reason,
      notCountedBecause
        ? styled('dim', `not counted: ${notCountedBecause}`)
        : (summary ?? `${plural(count, 'failure')} that the job's history no longer holds`),
    ]);
  const more = incidents.length - rows.length;
  return [
    '',
    ...table([['AGE', 'JOB', 'REASON', 'DETAIL'], ...rows]),
    ...(more > 0 ? [`and ${more} more, which -o yaml lists`] : []),
  ];
}

function drainLines({ drain, otherPods, namespace }: NodeDetail, settings: ReportSettings): Line[] {
  if (!drain) return [];
  const others = otherPods ? [`Not covered: ${plural(otherPods, 'other pod')} on this node.`] : [];
  if (drain.length === 0)
    return ['', `No job or shuffle service ${scopeOf(namespace)} has a pod here.`, ...others];
  const accelerators = sum(drain.map((each) => each.accelerators));
  const scope = namespace === undefined ? '' : ` ${scopeOf(namespace)}`;
  const cost = accelerators > 0 ? `, interrupting ${plural(accelerators, 'accelerator')}` : '';
  return [
    '',
    styled('bold', `A drain would do this${scope}${cost}:`),
    ...drain.flatMap((effect) => effectLines(effect, settings)),
    ...(others.length > 0 ? ['', ...others] : []),
  ];
}

function effectLines(effect: DrainEffect, settings: ReportSettings): Line[] {
  const { outcome, detail, pods, accelerators, savedBy } = effect;
  return [
    '',
    [`${oneLine(titleOf(effect))}: `, styled(STYLES[outcome] ?? 'yellow', outcome)],
    ...field('Effect', detail, settings, 2),
    ...field('Pods here', someOf(pods, 4), settings, 2),
    ...field('Interrupts', accelerators > 0 ? plural(accelerators, 'accelerator') : undefined, settings, 2),
    ...field('To save it', annotateCommand(effect), { ...settings, width: Infinity }, 2),
    ...field('', savedBy?.annotations[TrainingAnnotation.restartScope] && SCOPE_CAUTION, settings, 2),
  ];
}

function annotateCommand({ namespace, kind, name, savedBy }: DrainEffect): string | undefined {
  if (!savedBy) return undefined;
  // A job's failure rules are its author's text, and an administrator will paste this into a shell.
  const quoted = (text: string): string => (/^\w+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const pairs = Object.entries(savedBy.annotations).map(([key, value]) => `${key}=${quoted(value)}`);
  return `kubectl annotate -n ${namespace} ${kind.toLowerCase()}/${name} --overwrite ${pairs.join(' ')}`;
}
