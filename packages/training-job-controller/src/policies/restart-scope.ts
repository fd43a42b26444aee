import { timestamp } from '@muster/controller-runtime';
import type { JobContext } from '../context.ts';
import type { JobPolicy } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';

/**
 * `muster/restart-scope: job`. The restart itself belongs to the state machine, since any job can be asked for one.
 * This policy tells each container its attempt, and notices a running pod that was deleted while no operator ran.
 *
 * Such a pod leaves no trace, and looks the same as one that has not been created yet. So the record's `fullyUp`
 * holds the size of each replica type whose replicas were all up, and a pod that is missing from one was deleted.
 */
export const restartScope: JobPolicy = {
  mutatePod({ job, record }, pod) {
    if (job.policy.restartScope !== 'job') return pod;
    const attempt = { name: 'MUSTER_ATTEMPT', value: String(currentAttempt(record)) };
    const containers = pod.spec.containers.map((each) => ({ ...each, env: [...(each.env ?? []), attempt] }));
    return { ...pod, spec: { ...pod.spec, containers } };
  },

  updateRecord(context, replicas) {
    const { job, record, startedAt } = context;
    const sizes = (detectsMissingPods(context) ? job.groups : [])
      .filter(({ type, replicas: wanted }) => {
        const { active, succeeded } = replicas.counts(type);
        return wanted > 0 && active + succeeded === wanted;
      })
      .map(({ type, replicas: wanted }) => [type, wanted]);
    if (sizes.length === 0 || startedAt === undefined) return { ...record, fullyUp: undefined };
    const fullyUp = { ...record.fullyUp, startTime: timestamp(startedAt), sizes: Object.fromEntries(sizes) };
    return { ...record, fullyUp };
  },

  resetRecord: (record) => ({ ...record, fullyUp: undefined }),

  attemptFailure(context, replicas) {
    if (!detectsMissingPods(context)) return undefined;
    const { job, record, startedAt } = context;
    // Version 0.1.0 may have resumed the job during a rollback. It sets a new start time, and leaves `fullyUp` as it is.
    if (startedAt === undefined || record.fullyUp?.startTime !== timestamp(startedAt)) return undefined;
    for (const [type, size] of Object.entries(record.fullyUp.sizes)) {
      // Indexes that scaling has since added or removed have no pod for a good reason.
      for (let index = 0; index < Math.min(size, job.count(type)); index += 1) {
        if (replicas.get(type, index) || context.findPod(job.podName(type, index))) continue;
        const summary = `pod ${job.podName(type, index)} was deleted while no operator ran`;
        return { kind: 'AttemptFailed', reasons: ['Deleted', 'Disrupted'], summary };
      }
    }
    return undefined;
  },

  // As with a deletion that we do see, the job is not at fault, so no retry is used.
  decide: (_, { kind, reasons }) =>
    kind === 'AttemptFailed' && reasons[0] === 'Deleted' ? { action: 'RestartFree' } : undefined,
};

const detectsMissingPods = ({ job }: JobContext): boolean =>
  job.policy.restartScope === 'job' && job.isBuildable;
