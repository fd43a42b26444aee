import { waiting } from '@muster/controller-runtime';
import type { JobContext } from '../context.ts';
import { isAtBarrier } from '../pods/cached-pod.ts';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { PolicyPlan } from '../policy.ts';
import { describePod } from '../recovery/failure.ts';
import { openIncident } from '../recovery/history.ts';
import { countNotUp } from '../recovery/tolerated.ts';
import { USUAL_WAIT_MS } from './barrier.ts';
import { redeliver } from './redeliver.ts';
import { wrapperLogs, wrapperLogsPoll } from './wrapper-logs.ts';

/**
 * For an Active job. After a restart in place, a pod is Running whether or not its instruction has arrived. This is the
 * plan that makes sure of it, or `undefined` once every running pod's log shows the new attempt. The incident stays open
 * until then, so a new operator takes up the check.
 */
export function confirmStart(context: JobContext, replicas: ReplicaStates): PolicyPlan | undefined {
  const { job, record, observed, writeLimit } = context;
  const incident = openIncident(record);
  if (!incident?.keepsPods) return undefined;
  const pods = replicas.inState('running').flatMap(({ pod }) => (pod?.wrapper ? [pod] : []));
  const instructed = pods.filter((pod) => !isAtBarrier(pod));
  const poll = wrapperLogsPoll(
    { namespace: job.namespace, attempt: incident.attempt, told: 'start' },
    instructed,
  );
  const answers = observed.pollResult(wrapperLogs, poll.key)?.value;
  const unconfirmed = pods.filter(({ metadata }) => !answers?.get(metadata.uid)?.event);
  if (unconfirmed.length === 0 && countNotUp(context, replicas) === 0) return undefined;

  const late = unconfirmed.find(({ metadata }) => {
    const { firstReadAt = 0, lastReadAt = 0, problem } = answers?.get(metadata.uid) ?? {};
    return problem === undefined && lastReadAt - firstReadAt >= USUAL_WAIT_MS;
  });
  return {
    polls: [poll],
    actions: redeliver(instructed, answers).slice(0, writeLimit),
    events: late
      ? [
          waiting(
            'WaitingAtBarrier',
            `The ${describePod(late)} has not started attempt ${incident.attempt + 1}.`,
          ),
        ]
      : [],
  };
}
