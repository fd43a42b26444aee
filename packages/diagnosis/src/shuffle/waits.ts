// Rules about what the operator says holds a RemoteShuffleService up. It says so in `status.reason`, which Uniffle's
// own CRD keeps too.

import { waitsIn } from '@muster/controller-runtime';
import type { ShuffleEvidence } from '../evidence.ts';
import { indexEvents } from '../events.ts';
import type { Cause, Finding } from '../finding.ts';
import { quoted, sentence } from '../text.ts';
import { refusedUpdate, RUNTIME_WAITS } from '../waits.ts';

interface KindOfWait {
  readonly pattern: RegExp;
  readonly cause: Cause;
  readonly advice: string;
}

const WRITE_REFUSED: KindOfWait = {
  pattern: RUNTIME_WAITS.refused,
  cause: 'WriteRefused',
  advice: "Have the admission policy or the RBAC role that it names allow the operator's request.",
};

/** The first that matches applies. */
const KINDS: readonly KindOfWait[] = [
  {
    pattern: /failed quota: .*must specify/,
    cause: 'QuotaExceeded',
    advice: 'Give the pods the requests and limits that the quota names.',
  },
  {
    pattern: /(exceeded|failed) quota: /,
    cause: 'QuotaExceeded',
    advice: 'Ask for less, or have the quota raised.',
  },
  {
    pattern: /^(Could not create |The StatefulSet has not created |Deployment \S+ cannot get its pod)/,
    cause: 'CreationRefused',
    advice:
      'Make the spec or a pod patch comply. A change for the shuffle servers also needs shuffleServer.sync set to true, with the strategy FullUpgrade.',
  },
  WRITE_REFUSED,
  {
    pattern: new RegExp(`${RUNTIME_WAITS.terminating.source}|^Other controllers have yet to remove`),
    cause: 'StuckTerminating',
    advice:
      'Check the node, or the controller that each finalizer belongs to. Remove a finalizer only if that is gone.',
  },
  {
    pattern: RUNTIME_WAITS.repeating,
    cause: 'BackingOff',
    advice: "Find what undoes the operator's writes, for example in the object's managedFields.",
  },
  { pattern: RUNTIME_WAITS.watchBehind, cause: 'Waiting', advice: "See the operator's log." },
];

/** A status that is refused cannot say so itself, and may be out of date or missing. A warning does. */
export function statusRefused({
  service,
  events,
  now,
}: ShuffleEvidence & { readonly now: number }): Finding | undefined {
  const message = refusedUpdate(service.metadata, indexEvents(events).get(service.metadata.uid) ?? [], now);
  return message === undefined ? undefined : findingOf(WRITE_REFUSED, message, []);
}

export function namedWait({ service }: ShuffleEvidence): Finding | undefined {
  const [first = '', ...others] = waitsIn(service.status?.reason);
  const kind = KINDS.find(({ pattern }) => pattern.test(first));
  return kind && findingOf(kind, first, others);
}

function findingOf(
  { cause, advice }: KindOfWait,
  message: string | undefined,
  others: readonly string[],
): Finding {
  return { cause, summary: sentence(quoted(message)), evidence: others.map(quoted), next: [advice] };
}
