import {
  type AppliedDefault,
  applyDefaults,
  type JobSettings,
  jobSettings,
  trainingRecord,
} from '@muster/crd-schema';
import type { JobWorkload } from '../cluster/workload.ts';
import type { Line } from '../terminal/line.ts';
import { table } from '../terminal/table.ts';
import { recordOf } from './record.ts';

/** What holds for a stored job: its own settings, and the defaults in its record. */
export function settingsOf(
  job: JobWorkload,
  { defaults } = recordOf(trainingRecord, job).record,
): JobSettings {
  const { kind, object } = job;
  return jobSettings(
    kind,
    { ...applyDefaults(kind, object), annotations: object.metadata.annotations },
    defaults,
  );
}

const UNUSED = {
  SetByJob: 'unused: the job sets its own',
  Elastic: 'unused: the job is elastic',
} as const;

/** A table of defaults and their sources, after an empty line. There is none if there are no defaults. */
export function defaultsLines(defaults: readonly AppliedDefault[] = []): Line[] {
  if (defaults.length === 0) return [];
  const rows = defaults.map(({ key, value, source, unusedBecause }) => [
    key,
    unusedBecause ? `${source} (${UNUSED[unusedBecause]})` : source,
    value,
  ]);
  return ['', ...table([['DEFAULT', 'FROM', 'VALUE'], ...rows])];
}
