import { type Drain, RECORD_ANNOTATION, ServerAnnotation } from '@muster/crd-schema';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Verdict } from '../review/verdict.ts';
import { asksForDrain } from './removal-policy.ts';
import type { Removal } from './removal.ts';
import type { ShuffleServiceView } from './shuffle-service-view.ts';

/** What each step waits for. Used when Uniffle's CRD has pruned the operator's explanation from the status. */
const WAITS: Partial<Record<Drain['step'], string>> = {
  Identifying: 'the coordinators to name it',
  Excluding: 'every coordinator to exclude it',
  Emptying: 'its applications to end',
};

/** The refusal for a shuffle server that has not been drained. */
export function refuseUndrained(removal: Removal, pod: Pod, service: ShuffleServiceView): Verdict {
  const { name } = service.metadata;
  return refuse(
    removal,
    `shuffle server ${removal.namespace}/${removal.name} may hold data. ${progress(removal, pod, service)} ` +
      `Follow it with "kubectl -n ${removal.namespace} describe rss ${name}", or bound the wait with that resource's annotation muster/drain-deadline.`,
  );
}

/** The refusal when the API server could not be read, or the drain request could not be recorded. */
export function refuseUnchecked(removal: Removal, error: Error): Verdict {
  const { namespace, name } = removal;
  return refuse(
    removal,
    `${namespace}/${name} may be a shuffle server that holds data, and the webhook failed: ${error.message}. Try again.`,
  );
}

function progress(removal: Removal, { metadata }: Pod, service: ShuffleServiceView): string {
  if (service.newerRecordVersion !== undefined) {
    return (
      `The webhook cannot tell whether it has been drained: the ${RECORD_ANNOTATION} annotation of its RemoteShuffleService has ` +
      `version ${service.newerRecordVersion}, which is newer than this webhook can read. Upgrade the webhook and the operator.`
    );
  }
  const { drains } = service.record;
  const drain = drains.find(({ uid }) => uid === metadata?.uid);
  // The status identifies drains by pod name, so its entry may be about an earlier pod of this name. It cannot be
  // ignored, though: a queued drain appears in the status and not in the record.
  const isAboutEarlierPod = !drain && drains.some(({ pod }) => pod === removal.name);
  const wait =
    (isAboutEarlierPod ? undefined : service.waits.get(removal.name)) ?? (drain && WAITS[drain.step]);
  if (wait) return `Its drain is waiting for ${wait.replace(/\.$/, '')}.`;
  if (service.deleting) return 'Its service is being deleted, and drains each server first.';
  if (asksForDrain(removal, service) || metadata?.annotations?.[ServerAnnotation.drain] === 'true')
    return 'A drain has been requested, and the pod goes once it is empty.';
  return removal.dryRun ? 'Without the dry run, it would be drained first.' : 'It has to be drained first.';
}

function refuse({ route, namespace, name }: Removal, explanation: string): Verdict {
  const override = `kubectl -n ${namespace} annotate pod ${name} ${ServerAnnotation.forceDelete}=true`;
  return {
    allowed: false,
    // 429 is the only refusal that `kubectl drain` retries.
    reason: route === 'eviction' ? 'TooManyRequests' : 'Forbidden',
    message: `${explanation} To let it go at once and lose its data, run "${override}".`,
  };
}
