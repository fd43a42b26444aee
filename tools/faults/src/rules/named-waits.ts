import { Events } from '@muster/kube-client';
import type { Event } from '@muster/kubernetes-api/core/v1';
import type { TestEnv } from '../env/env.ts';
import type { Replica } from '../env/faults.ts';
import { isRefusedListing } from '../env/request-log.ts';
import type { Holdup, Workload } from '../env/workload.ts';
import { MINUTE_MS } from './progress.ts';

const CHECK_EVERY_MS = 3000;
/** One wait may end some seconds before the next is known, as when a write is tried again and hangs. */
const MAX_SILENCE_MS = 15_000;
/** A long refusal may be cut short, but its start says who refused. */
const QUOTED_LENGTH = 40;

/**
 * Checks that a workload which has been held up for a minute says why. It is meant for a time without faults in
 * transport, since those can keep an operator from knowing or saying anything. Returns a function that stops it.
 */
export function checkNamedWaits(
  env: TestEnv,
  workload: Workload,
  leader: () => Replica | undefined,
): () => void {
  const { clock, history, requests, violated, count } = env;
  const { namespace, resource, progress } = workload;
  let [heldSince, silentSince] = [clock.now(), clock.now()];
  let statusRefusal: string | undefined;
  let readRefusal: string | undefined;
  let isRecordRefused = false;
  let isCounted = false;
  const recordWrite = {
    user: workload.operator.user,
    verb: 'patch',
    namespace,
    resource: resource.plural,
  } as const;

  const stopListening = requests.onAnswer((request, answer) => {
    // An operator that may not list the owners cannot know that this one exists, or what it asks for now. A new leader
    // that may not list a kind of child does not start that controller, and says so in its log and its readiness.
    const hasNotStarted = requests.lastWriteIn(namespace) < (leader()?.leadsSince ?? Infinity);
    if (isRefusedListing(request, answer) && (request.resource === resource.plural || hasNotStarted))
      heldSince = clock.now();
    if (request.namespace === namespace && request.resource === `${resource.plural}/status`)
      if (answer.status !== 409) statusRefusal = answer.status < 300 ? undefined : answer.message;
    if (request.namespace === namespace && request.resource === resource.plural && request.isWrite)
      if (answer.status !== 409) isRecordRefused = answer.status >= 300;
    // An operator that may not read the owner cannot learn what became of a write that got no answer, and writes no more.
    if (request.namespace === namespace && request.resource === resource.plural && !request.isWrite)
      readRefusal = answer.status === 403 ? answer.message : undefined;
  });

  const isNamedInEvent = ({ owner, isStatusFinal }: Holdup): boolean => {
    const refusal = statusRefusal ?? readRefusal;
    // A record that holds the waits cannot hold the one for its own update.
    const isRecordStuck =
      workload.hasWaitsInRecord === true && (isRecordRefused || env.webhooks.find(recordWrite) !== undefined);
    const explains = ({ reason = '', message = '' }: Event): boolean =>
      (isRecordStuck && reason === 'FailedUpdate') ||
      (refusal === undefined
        ? isStatusFinal && reason !== `${resource.kind}Failed`
        : message.includes(refusal.slice(0, QUOTED_LENGTH)));
    return history
      .all(Events, namespace)
      .some(
        (each) => each.type === 'Warning' && each.involvedObject.uid === owner.metadata.uid && explains(each),
      );
  };

  const check = (): void => {
    const now = clock.now();
    const holdup = leader() ? workload.holdup() : undefined;
    heldSince = holdup ? Math.max(heldSince, progress.lastAt) : now;
    const isNamed = !holdup || holdup.isNamedInStatus || isNamedInEvent(holdup);
    if (isNamed) silentSince = now;
    cancel = clock.after(CHECK_EVERY_MS, check);
    if (!holdup || now - heldSince < MINUTE_MS) return;

    if (isNamed && !isCounted)
      count(`long waits named in ${holdup.isNamedInStatus ? 'the status' : 'an event'}`);
    isCounted ||= isNamed;
    if (now - silentSince >= MAX_SILENCE_MS)
      violated(
        'a wait is named',
        `in ${namespace}, for a minute and with no reason given, ${holdup.difference}`,
      );
  };
  let cancel = clock.after(CHECK_EVERY_MS, check);
  return () => (cancel(), stopListening());
}
