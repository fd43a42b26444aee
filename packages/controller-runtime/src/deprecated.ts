// Earlier names of the package's exports. Each keeps working, and none is used inside the project.
import type { RecordHeader } from '@muster/labels';
import type { CachedObject } from './cache/source.ts';
import type { Leadership } from './election/run-elected.ts';
import type { EventSpec } from './events/recorder.ts';
import type { WriteOutcome } from './reconcile/perform.ts';
import type { ChildPlan, Report } from './reconcile/plan.ts';
import type { PollResult, PollSource } from './reconcile/poller.ts';
import { type LoadedRecord, loadRecord, recordPatch } from './reconcile/record.ts';
import { reportsFor } from './reconcile/report.ts';

/** @deprecated Use `CachedObject`. */
export type Tracked = CachedObject;
/** @deprecated Use `ChildPlan`. */
export type Work = Omit<ChildPlan, 'events'>;
/** @deprecated Use `EventSpec`. */
export type EventNote = EventSpec;
/** @deprecated Use `Report`. */
export type Notice = Report;
/** @deprecated Use `WriteOutcome`. */
export type Outcome = WriteOutcome;
/** @deprecated Use `PollSource`. */
export type Probe<Target = unknown, Value = unknown> = PollSource<Target, Value>;
/** @deprecated Use `PollResult`. */
export type Reading<Value> = PollResult<Value>;
/** @deprecated Use `Leadership`. */
export type Term = Leadership;
/** @deprecated Use `LoadedRecord`. */
export type Recollection<T extends RecordHeader> = LoadedRecord<T>;

/** @deprecated Use `loadRecord`. */
export const recall = loadRecord;
/** @deprecated Use `recordPatch`. */
export const keepRecord = recordPatch;
/** @deprecated Use `reportsFor`. */
export const noticesFor = reportsFor;
