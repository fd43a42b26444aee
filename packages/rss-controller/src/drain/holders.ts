// The applications that hold a drain, for the status. No decision depends on them.

import { type Poll, timestamp } from '@muster/controller-runtime';
import type { DrainHolder } from '@muster/crd-schema';
import { coordinatorPods } from '../coordinator-source.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import { addressOf, type ServerPod } from '../server-source.ts';
import { applicationIds, applicationInfos } from '../uniffle/application-polls.ts';
import { runningAddresses } from '../uniffle/coordinator-polls.ts';
import type { ApplicationInfo } from '../uniffle/replies.ts';

export const INFOS_POLL = 'application infos';
export const idsPoll = ({ metadata }: Pick<ServerPod, 'metadata'>): string =>
  `applications of ${metadata.uid}`;
const POLL_MS = 15_000;

// Other people choose the names, and a hundred drains share one status.
const MAX_HOLDERS = 5;
const MAX_ID_LENGTH = 100;
const MAX_USER_LENGTH = 64;
const EARLIEST_START = Date.UTC(2020, 0);
/** How far a driver's or a coordinator's clock may be ahead of ours. */
const MAX_CLOCK_SKEW_MS = 24 * 3_600_000;

/** The polls for the draining shuffle servers that have applications. */
export function holderPolls({ shuffle, observed }: ReconcileContext, busy: readonly ServerPod[]): Poll[] {
  if (busy.length === 0) return [];
  const coordinators = runningAddresses(observed.related(coordinatorPods), shuffle.spec.coordinator.httpPort);
  return [
    {
      key: INFOS_POLL,
      probe: applicationInfos,
      target: coordinators.sort((a, b) => a.name.localeCompare(b.name)),
      everyMs: POLL_MS,
    },
    ...busy.map((server) => ({
      key: idsPoll(server),
      probe: applicationIds,
      target: addressOf(server, shuffle),
      everyMs: POLL_MS,
    })),
  ];
}

/** The oldest come first, since they are the likeliest to go on for long. */
export function holdersOf({ observed, now }: ReconcileContext, server: ServerPod): DrainHolder[] {
  const ids = observed.pollResult(applicationIds, idsPoll(server))?.value ?? [];
  const infos = observed.pollResult(applicationInfos, INFOS_POLL)?.value;
  return ids
    .toSorted()
    .map((id) => ({ id, user: infos?.get(id)?.user, start: startOf(id, infos?.get(id), now) }))
    .sort((a, b) => (a.start ?? Number.MAX_SAFE_INTEGER) - (b.start ?? Number.MAX_SAFE_INTEGER))
    .slice(0, MAX_HOLDERS)
    .map(({ id, user, start }) => ({
      id: displayable(id, MAX_ID_LENGTH),
      ...(user && { user: displayable(user, MAX_USER_LENGTH) }),
      ...(start && { startedAt: timestamp(start) }),
    }));
}

/**
 * Uniffle's Spark client ends an id with the time at which the driver started. That is better than the coordinator's
 * time of registration, which moves with every new shuffle.
 */
function startOf(id: string, info: ApplicationInfo | undefined, now: number): number | undefined {
  return [Number(/_(\d{13})$/.exec(id)?.[1]), info?.registeredAt].find(
    (time) => time !== undefined && time >= EARLIEST_START && time <= now + MAX_CLOCK_SKEW_MS,
  );
}

/** Shortens a name, and replaces the characters that could control a terminal or that the API server would not store. */
function displayable(name: string, maxLength: number): string {
  const characters = [
    ...name.slice(0, 2 * maxLength + 2).replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, '\ufffd'),
  ];
  return characters.length > maxLength
    ? `${characters.slice(0, maxLength).join('')}...`
    : characters.join('');
}
