import { type BestEffortApply, warning } from '@muster/controller-runtime';
import { keptLogKey, keptLogsName, RECENT_ATTEMPTS_KEPT } from '@muster/crd-schema';
import { ConfigMaps } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import { controllerReference, LabelKey } from '@muster/labels';
import type { ReplicaStates } from '../pods/replica-states.ts';
import type { RecoveryContext } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import { explain } from '../recovery/explanation.ts';
import type { Failure } from '../recovery/failure.ts';
import { incidentThatCaused } from '../recovery/history.ts';
import { lastLines, MAX_KEPT_BYTES } from './log-tail.ts';

export const STORE_TIMEOUT_MS = 700;

/** The write that keeps the logs which explain these failures, if any of those could be read. */
export function keepLogs(
  context: RecoveryContext,
  replicas: ReplicaStates,
  failures: readonly Failure[],
): BestEffortApply | undefined {
  const { framework, job, record, logs } = context;
  const [first, ...secondary] = failures;
  if (!first || incidentThatCaused(context, record, failures)) return undefined;
  const pods = [first.replica?.pod?.metadata.name, explain(context, [first, ...secondary]).error?.pod];
  const tails = replicas.all.flatMap(({ type, index, pod }) => {
    const result = pod && logs?.get(pod.metadata.uid);
    const isWanted =
      first.kind === 'AttemptFailed' ||
      pods.includes(pod?.metadata.name) ||
      (framework.printsThroughLead && type === framework.lead(job));
    return isWanted && result && 'text' in result
      ? [{ type: type.toLowerCase(), index, text: result.text }]
      : [];
  });
  if (tails.length === 0) return undefined;

  const attempt = currentAttempt(record);
  const entries = tails.map(({ text, ...replica }) => [
    keptLogKey({ attempt, ...replica }),
    lastLines(text, Math.floor(MAX_KEPT_BYTES / tails.length)),
  ]);
  const object: ConfigMap & BestEffortApply['object'] = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      namespace: job.namespace,
      name: keptLogsName(job),
      labels: { [LabelKey.jobName]: job.name },
      ownerReferences: [controllerReference(job)],
    },
    data: Object.fromEntries(entries),
  };
  return {
    resource: ConfigMaps,
    object,
    // An apply removes the keys that its manager wrote before. With a fixed number of managers, used in turn, the
    // ConfigMap is bounded without ever being read, even if some writes fail.
    fieldManager:
      attempt === 1 ? 'muster-first-logs' : `muster-recent-logs-${attempt % RECENT_ATTEMPTS_KEPT}`,
    timeoutMs: STORE_TIMEOUT_MS,
    onFailure: [warning('FailedKeepLog', `Could not keep the log of attempt ${attempt}`)],
  };
}
