import { combine, type Plan } from '@muster/controller-runtime';
import type { JobContext } from '../context.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import { confirmStart } from './confirm-start.ts';
import { instructToRun } from './instructions.ts';
import { inPlaceWarnings } from './requirements.ts';

/** What restarts in place add to the plan of an Active job. None of it depends on a write to the record. */
export function planWrappers(
  context: JobContext,
  replicas: ReplicaStates,
): Required<Pick<Plan, 'actions' | 'events' | 'polls'>> {
  const { polls = [], ...unconfirmed } = confirmStart(context, replicas) ?? {};
  const { actions, events } = combine(
    { actions: instructToRun(context, replicas), events: inPlaceWarnings(context) },
    unconfirmed,
  );
  return { actions, events, polls };
}
