import { timestamp } from '@muster/controller-runtime';
import {
  type DrainStatus,
  type PendingChange,
  RECORD_ANNOTATION,
  shuffleRecord,
  type ShuffleService,
  type UpgradeStatus,
} from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';

export type DrainProgress = Omit<DrainStatus, 'waitingFor'> & { readonly waitingFor?: string | undefined };

export interface ShuffleProgress {
  readonly drains: readonly DrainProgress[];
  readonly upgrade: UpgradeStatus | undefined;
  readonly pendingChange: PendingChange | undefined;
}

/**
 * The drains and the upgrade under way, and any change that waits for a sync. Uniffle's own CRD prunes these from the
 * status. They then come from the record, and from `status.reason`, which says what the first few drains wait for.
 */
export function shuffleProgressOf({ metadata, status }: Stored<ShuffleService>): ShuffleProgress {
  const parsed = shuffleRecord.parse(metadata.annotations?.[RECORD_ANNOTATION], metadata.uid);
  const record = parsed.kind === 'valid' ? parsed.record : shuffleRecord.empty(metadata.uid);
  const reason = status?.reason ?? '';
  const sentences = reason.split(/(?<=\.) (?=The drain of |\d+ more to drain|Waiting)/);
  const recorded = record.drains.map(({ pod, cause, step, startedAt, ids }): DrainProgress => {
    const opening = `The drain of ${pod} waits for `;
    const sentence = sentences.find((each) => each.startsWith(opening));
    const waitingFor = sentence?.slice(opening.length).replace(/\.$/, '');
    return { pod, cause, step, since: timestamp(startedAt), waitingFor, serverIds: ids };
  });
  const [, type, done, total] = /^(\w+): (\d+) of (\d+) shuffle servers done\./.exec(reason) ?? [];
  return {
    drains: status?.drains ?? recorded,
    upgrade: status?.upgrade ?? (type ? { type, total: Number(total), done: Number(done) } : undefined),
    pendingChange: status?.pendingChange ?? (record.pendingChange as PendingChange | undefined),
  };
}
