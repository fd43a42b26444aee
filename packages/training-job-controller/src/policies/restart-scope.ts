import { timestamp } from '@muster/controller-runtime';
import { isTerminating } from '@muster/labels';
import type { JobContext } from '../context.ts';
import type { Group } from '../job.ts';
import { hasEnded } from '../pods/cached-pod.ts';
import { stopForFailure } from '../pods/plan-pods.ts';
import type { JobPolicy } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import { lastIncident } from '../recovery/history.ts';

/**
 * `muster/restart-scope: job`. The restart itself belongs to the state machine, since any job can be asked for one.
 * This policy tells each container its attempt, keeps the kubelet from running a failed rank again, and acts on a
 * failure as soon as the container's status shows it.
 *
 * It also notices a running pod that was deleted while no operator ran.
 * Such a pod leaves no trace, and looks the same as one that has not been created yet. So the record's `fullyUp`
 * holds the size of each replica type whose replicas were all up, and a pod that is missing from one was deleted.
 */
export const restartScope: JobPolicy = {
  mutatePod({ job, record }, pod, { type }) {
    if (job.policy.restartScope !== 'job') return pod;
    const attempt = { name: 'MUSTER_ATTEMPT', value: String(currentAttempt(record)) };
    const containers = pod.spec.containers.map((each) => ({ ...each, env: [...(each.env ?? []), attempt] }));
    const group = job.group(type);
    const policy = group && runsUnderNever(group) && { restartPolicy: 'Never' as const };
    return { ...pod, spec: { ...pod.spec, containers, ...policy } };
  },

  // The kubelet reports a pod as Failed only after it has stopped the sandbox, and not at all while a sidecar runs.
  podPhase({ job }, pod, group) {
    if (!pod.exits || job.policy.restartScope !== 'job' || group.inBatchJob) return undefined;
    // The exit code of a container that someone else stops says nothing about the job. The pod's last status will.
    if (isTerminating(pod) || pod.isStopping || pod.reason || pod.disruption) return undefined;
    const exits = pod.exits.filter(({ isRestarted }) => !isRestarted);
    const main = exits.find(({ container }) => container === group.mainContainer);
    if (main?.code) return 'Failed';
    if (!runsUnderNever(group)) return undefined;
    // Any other container was injected, and would have been restarted under `OnFailure`. A rank may hang without it, as
    // it does without a service mesh's proxy. But a rank that has done its work no longer needs it.
    if (main) return pod.phase === 'Failed' ? 'Succeeded' : undefined;
    return exits.some(({ code }) => code !== 0) ? 'Failed' : undefined;
  },

  // So a job can fail while the pod that failed it still shows as Running. `cleanPodPolicy: Running` would delete its log.
  podsToStop({ job, record, pods }) {
    if (job.policy.restartScope !== 'job' || lastIncident(record)?.action !== 'Fail') return [];
    return job.groups.flatMap(({ type, inBatchJob, mainContainer }) =>
      [...((!inBatchJob && pods.replicas.get(type)?.values()) || [])]
        .filter((pod) => !hasEnded(pod.phase) && !isTerminating(pod))
        .filter(({ exits }) =>
          exits?.some((exit) => exit.container === mainContainer && exit.code !== 0 && !exit.isRestarted),
        )
        .map(stopForFailure),
    );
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

const detectsMissingPods = ({ framework, job }: JobContext): boolean =>
  (job.policy.restartScope === 'job' || !!framework.restartsWholeOnLoss?.(job)) && job.isBuildable;

/**
 * Whether the type's pods get `Never` in place of `OnFailure`. The kubelet would otherwise run a failed rank again, with
 * the old attempt's number, until its pod is deleted. The job restarts on a failed pod just as it does on a crash.
 */
function runsUnderNever({ restartPolicy, template, inBatchJob }: Group): boolean {
  const { containers: [main, ...sidecars] = [], initContainers = [] } = template.spec ?? {};
  // The kubelet has to go on restarting sidecars, and a batch Job would replace its failed pod.
  if (restartPolicy !== 'OnFailure' || !main || sidecars.length > 0 || inBatchJob) return false;
  // A container that is stopped for a failed probe may exit with 0. Under `Never` its pod would then have succeeded.
  if (main.livenessProbe || main.startupProbe) return false;
  // The API server refuses such a resize policy under `Never`.
  return ![main, ...initContainers].some(({ resizePolicy }) =>
    resizePolicy?.some((each) => each.restartPolicy === 'RestartContainer'),
  );
}
