import { type DrainHolder, ServerAnnotation, ShuffleAnnotation } from '@muster/crd-schema';
import type { ShuffleEvidence } from '../evidence.ts';
import type { Finding } from '../finding.ts';
import { ago, counted, lines, quoted, sentence } from '../text.ts';
import { type DrainProgress, shuffleProgressOf } from './progress.ts';
import { afterEditingSpec } from './sync-advice.ts';

const DRAINS_SHOWN = 5;
/** The steps of a drain take far less than this unless something blocks them. */
const SLOW_DRAIN_MS = 10 * 60_000;
const APPLICATIONS = /^\d+ applications? /;
const COORDINATOR_FAILURE = /^(coordinator \S+: |the list of coordinators: )/;

export function draining({ service, now }: ShuffleEvidence & { readonly now: number }): Finding | undefined {
  const drains = shuffleProgressOf(service).drains.filter(({ waitingFor }) => waitingFor);
  const isBlocked = ({ step, since, waitingFor = '' }: DrainProgress) =>
    step !== 'Queued' &&
    (APPLICATIONS.test(waitingFor) ||
      COORDINATOR_FAILURE.test(waitingFor) ||
      waitingFor.includes(ServerAnnotation.forceDelete) ||
      now - Date.parse(since) > SLOW_DRAIN_MS);
  const blocked = drains.find(isBlocked);
  const drain = blocked ?? drains[0];
  if (!drain) return undefined;
  return {
    cause: blocked ? 'DrainBlocked' : 'Draining',
    summary: sentence(`The drain of ${drain.pod} waits for ${quoted(drain.waitingFor)}`),
    evidence: lines(
      ...holderLines(drain, now),
      ...drains
        .slice(0, DRAINS_SHOWN)
        .map(({ pod, cause, step, since }) =>
          step === 'Queued'
            ? `${pod}: Queued, for ${cause}`
            : `${pod}: ${step}, for ${cause}, begun ${ago(since, now)}`,
        ),
      drains.length > DRAINS_SHOWN && 'More drains are under way or queued.',
    ),
    next: blocked ? adviceFor(blocked, service) : [],
  };
}

function holderLines({ pod, holders = [], applications = 0 }: DrainProgress, now: number): string[] {
  const describe = ({ id, user, startedAt }: DrainHolder): string =>
    lines(
      `${pod} holds ${quoted(id)}`,
      user && `of user ${quoted(user)}`,
      startedAt && `started ${ago(startedAt, now)}`,
    ).join(', ');
  const unnamed = holders.length > 0 ? applications - holders.length : 0;
  return lines(
    ...holders.map(describe),
    unnamed > 0 && `${pod} holds ${counted(unnamed, 'more application')}`,
  );
}

function adviceFor(
  { pod, cause, step, waitingFor = '' }: DrainProgress,
  service: ShuffleEvidence['service'],
): string[] {
  const { namespace, name, annotations } = service.metadata;
  const force = `To delete it now and lose its data: kubectl annotate pod -n ${namespace} ${pod} ${ServerAnnotation.forceDelete}=true`;
  if (APPLICATIONS.test(waitingFor)) {
    const holdsUpUpgrade = cause === 'Upgrade' && / \d+ more to drain\./.test(service.status?.reason ?? '');
    const deadline = annotations?.[ShuffleAnnotation.drainDeadline] ?? 'off';
    return lines(
      deadline === 'off'
        ? `Let its applications finish, or bound the wait with ${ShuffleAnnotation.drainDeadline} on the RemoteShuffleService.`
        : `Let its applications finish. It is deleted anyway at its drain deadline of ${quoted(deadline)}.`,
      holdsUpUpgrade &&
        annotations?.[ShuffleAnnotation.drainOrder] !== 'emptiest-first' &&
        `To upgrade idle shuffle servers meanwhile: kubectl annotate rss -n ${namespace} ${name} --overwrite ${ShuffleAnnotation.drainOrder}=emptiest-first`,
      force,
    );
  }
  if (waitingFor.startsWith('its replacement'))
    return [`Look at the new pod: kubectl describe pod -n ${namespace} ${pod}`, ...afterEditingSpec(service)];
  // The shuffle server has already gone, or is to stay, so forcing it out would not help.
  const wayOut = step !== 'Replacing' && step !== 'Readmitting' && force;
  const coordinator = /^coordinator ([^\s:]+)/.exec(waitingFor)?.[1];
  return lines(
    coordinator &&
      `Repair that coordinator, or have it replaced: kubectl delete pod -n ${namespace} ${coordinator}`,
    waitingFor.startsWith("the server's metrics") &&
      `See why it gives none: kubectl describe pod -n ${namespace} ${pod}`,
    `For the operator's events: kubectl describe rss -n ${namespace} ${name}`,
    wayOut,
  );
}
