import { type Plan, type StatusWrite, waiting } from '@muster/controller-runtime';
import type { JobStatus } from '@muster/crd-schema';
import type { ReconcileContext } from '../engine.ts';
import { conditionsOf, statusWrite } from '../status/status.ts';

/** For a job whose Namespace has yet to be read. That usually takes milliseconds, so at first nothing is written. */
export function awaitDefaults(context: ReconcileContext, until: number): Plan<JobStatus> {
  if (context.now < until) return { requeueAt: until };
  return {
    status: notStartedStatus(context),
    events: [
      waiting('WaitingForDefaults', 'Its Namespace, which may hold defaults for it, has not been read yet.'),
    ],
  };
}

/** The status of a job that has been accepted, and has no start time. */
export function notStartedStatus(context: ReconcileContext): StatusWrite<JobStatus> {
  return statusWrite(context, { conditions: conditionsOf(context), counts: () => ({}) });
}
