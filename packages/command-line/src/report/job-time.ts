import { applyDefaults, trainingRecord } from '@muster/crd-schema';
import {
  type AmountByPhase,
  countAccelerators,
  TIME_PHASES,
  timeSpent,
  type TimeSpent,
} from '@muster/training-job-controller';
import type { JobWorkload } from '../cluster/workload.ts';
import { type Line, styled } from '../terminal/line.ts';
import { type Row, table } from '../terminal/table.ts';
import { formatDuration } from '../terminal/time.ts';
import { recordOf } from './record.ts';

/** Where a job's time went. It is `undefined` if the record cannot be read, since any figure would be a guess. */
export function timeOf(
  job: JobWorkload,
  now: number,
  { record, damage } = recordOf(trainingRecord, job),
): TimeSpent | undefined {
  if (damage) return undefined;
  const { metadata, status = {} } = job.object;
  const accelerators = countAccelerators(applyDefaults(job.kind, job.object).groups);
  const time = timeSpent(
    { createdAt: metadata.creationTimestamp, status, stored: record.time, accelerators },
    now,
  );
  // Anyone who can edit the job can edit its record, and a sum such as 1e308 would swamp every total that includes it.
  return time.wallSeconds + totalOf(time.acceleratorSeconds) <= Number.MAX_SAFE_INTEGER ? time : undefined;
}

export const totalOf = (amounts: AmountByPhase): number =>
  TIME_PHASES.reduce((sum, phase) => sum + amounts[phase], 0);

/** Such as `1234`, `12.3` or `0.05`. Time that is not zero is never shown as `0`. */
export function formatHours(seconds: number): string {
  const hours = seconds / 3600;
  if (hours === 0) return '0';
  if (hours < 0.005) return '<0.01';
  return hours.toFixed(hours < 10 ? 2 : Number(hours < 1000));
}

/** Such as `97%`. It is `100%` or `0%` only if that is exact. */
export function formatShare(share: number): string {
  const percent = Math.round(share * 100);
  if (percent === 100 && share < 1) return '>99%';
  return percent === 0 && share > 0 ? '<1%' : `${percent}%`;
}

/** A table of the phases in which the job has spent time, after an empty line. */
export function timeLines(time: TimeSpent | undefined): Line[] {
  if (!time?.wallSeconds) return [];
  const { wallSeconds, seconds, acceleratorSeconds } = time;
  const weighted = totalOf(acceleratorSeconds);
  const row = (title: string, wall: number, ofAccelerators: number): Row => [
    title,
    formatDuration(wall * 1000),
    formatShare(wall / wallSeconds),
    weighted > 0 ? formatHours(ofAccelerators) : '',
  ];
  const phases = TIME_PHASES.filter((phase) => seconds[phase] > 0 || phase === time.phase);
  return [
    '',
    ...table([
      ['PHASE', 'TIME', 'SHARE', weighted > 0 ? 'ACCELERATOR-HOURS' : ''],
      ...phases.map((phase) =>
        row(phase === time.phase ? `${phase} (now)` : phase, seconds[phase], acceleratorSeconds[phase]),
      ),
      ...(phases.length > 1 ? [row('total', wallSeconds, weighted)] : []),
    ]),
    ...(seconds.unknown > 0 ? [styled('dim', UNKNOWN_NOTE)] : []),
    ...(seconds.stalled + seconds.recovering > 0 ? [styled('dim', CHECKPOINT_NOTE)] : []),
  ];
}

export const CHECKPOINT_NOTE = 'Work lost since a checkpoint is not known, and counts as running.';
export const UNKNOWN_NOTE = 'Unknown is time from before the operator kept accounts of a job.';
