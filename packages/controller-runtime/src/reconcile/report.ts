import type { EventSubject, Recorder } from '../events/recorder.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { Interrupted, type Outcome } from './perform.ts';
import type { Action, Notice } from './plan.ts';

export interface Reporters {
  readonly recorder: Recorder;
  readonly metrics: Pick<Metrics, 'count'> & Partial<Pick<Metrics, 'observe'>>;
}

export function report(
  { recorder, metrics }: Reporters,
  subject: EventSubject,
  notices: readonly Notice[] = [],
): void {
  for (const notice of notices) {
    if ('counter' in notice) metrics.count(notice.counter, notice.labels, notice.by);
    else if ('histogram' in notice) metrics.observe?.(notice.histogram, notice.labels, notice.seconds);
    else recorder.record(subject, notice);
  }
}

/** A write that changed nothing, or whose fate is unknown, is reported as neither a success nor a failure. */
export function noticesFor(action: Action, outcome: Outcome): readonly Notice[] {
  switch (outcome.kind) {
    case 'created':
    case 'patched':
    case 'deleted':
      return action.onSuccess ?? [];
    case 'failed': {
      if (outcome.error instanceof Interrupted) return [];
      const cause = outcome.error instanceof Error ? outcome.error.message : String(outcome.error);
      return (action.onFailure ?? []).map((notice) =>
        'message' in notice ? { ...notice, message: `${notice.message}: ${cause}` } : notice,
      );
    }
    default:
      return [];
  }
}
