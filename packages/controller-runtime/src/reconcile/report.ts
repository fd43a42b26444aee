import { ApiError, hasStatus } from '@muster/kube-client';
import type { EventSpec, EventSubject, Recorder } from '../events/recorder.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { waiting } from './actions.ts';
import { Interrupted, type WriteOutcome } from './perform.ts';
import type { Action, Report } from './plan.ts';

export interface Reporters {
  readonly recorder: Recorder;
  readonly metrics: Pick<Metrics, 'count'> & Partial<Pick<Metrics, 'observe'>>;
}

/** Records each event on the subject, and updates each metric. */
export function report(
  { recorder, metrics }: Reporters,
  subject: EventSubject,
  reports: readonly Report[] = [],
): void {
  for (const each of reports) {
    if ('counter' in each) metrics.count(each.counter, each.labels, each.by);
    else if ('histogram' in each) metrics.observe?.(each.histogram, each.labels, each.seconds);
    else recorder.record(subject, each);
  }
}

/** What to report of an action. A write that changed nothing, or that timed out, is neither a success nor a failure. */
export function reportsFor(action: Action, outcome: WriteOutcome): readonly Report[] {
  switch (outcome.kind) {
    case 'created':
    case 'patched':
    case 'deleted':
      return action.onSuccess ?? [];
    case 'failed':
      return outcome.error instanceof Interrupted ? [] : failureReports(action, outcome.error);
    case 'unknown':
      // A 500 may follow a write that took effect. But it is also the answer when an admission webhook cannot be
      // reached, and then the event is the only place where the user learns why no pod appears.
      return isTimeoutOrNoAnswer(outcome.error) ? [] : failureReports(action, outcome.error);
    default:
      return [];
  }
}

function isTimeoutOrNoAnswer(error: unknown): boolean {
  return !(error instanceof ApiError) || error.reason.endsWith('Timeout') || hasStatus(error, 502, 504);
}

export function failureReports({ onFailure = [] }: Pick<Action, 'onFailure'>, error: unknown): Report[] {
  return onFailure.map((each) =>
    'message' in each ? { ...each, message: `${each.message}: ${answerTo(error)}` } : each,
  );
}

const VERBS = { create: 'Create', patch: 'Update', delete: 'Delete' } as const;

/** The wait for an action that was refused, in the words of its own failure event if it has one. */
export function refusalOf(action: Action, error: unknown): EventSpec {
  const own = failureReports(action, error).find((each) => 'message' in each);
  if (own) return waiting(own.reason, own.message);
  const { kind } = action.resource;
  const { name } = action.verb === 'create' ? action.object.metadata : action.target;
  const verb = VERBS[action.verb];
  return waiting(
    `Failed${verb}${kind}`,
    `Could not ${verb.toLowerCase()} ${kind} ${name}: ${answerTo(error)}`,
  );
}

/** Why a request failed, for a message that has already named the request. */
export function answerTo(error: unknown): string {
  return error instanceof ApiError ? error.answer : messageOf(error);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
