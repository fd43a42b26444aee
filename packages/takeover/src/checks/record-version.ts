import { RECORD_ANNOTATION } from '@muster/crd-schema';
import { newerRecordVersion } from '../records.ts';
import { type Finding, risk } from '../report.ts';
import type { Workload } from '../workloads.ts';

/** A record that cannot be read may hide a drain or a restart that is under way, in either direction of a switch. */
export function checkRecordVersion(workload: Workload): Finding[] {
  const version = newerRecordVersion(workload);
  if (version === undefined) return [];
  const message = `its ${RECORD_ANNOTATION} has version ${version}, which this plugin cannot read and leaves as it is; use the plugin and chart of the release that wrote it`;
  return [risk(workload.title, message)];
}
