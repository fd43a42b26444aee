import { type Drain, MAX_COORDINATORS } from '@muster/crd-schema';
import type { ServerPod } from '../server-source.ts';
import type { CoordinatorReply, ServerList } from '../uniffle/coordinator-polls.ts';
import { type Failure, isFailure } from '../uniffle/http.ts';
import type { Registration } from '../uniffle/replies.ts';

/** What one running coordinator reports. */
export interface CoordinatorView extends ServerList {
  readonly name: string;
}

/**
 * What all running coordinators report, or why that is unknown. They share no state, so every one has to confirm a
 * step.
 */
export type CoordinatorViews =
  | {
      readonly views: readonly CoordinatorView[];
      /** Identifies the coordinators that were asked; see `digestCoordinators`. */
      readonly digest: string | undefined;
      /** When the last of them answered. */
      readonly answeredAt?: number | undefined;
      /** Whether a list has shown that no coordinator runs, and that none can start. */
      readonly areGone?: boolean | undefined;
    }
  | { readonly waitingFor: string; readonly isPending?: boolean };

export function coordinatorViewsOf(
  replies: readonly CoordinatorReply[] | Failure | undefined,
  details?: Omit<Extract<CoordinatorViews, { views: unknown }>, 'views'>,
): CoordinatorViews {
  if (!replies) return { waitingFor: 'the coordinators to answer', isPending: true };
  if (isFailure(replies)) return { waitingFor: `the list of coordinators: ${replies.failure}` };
  const views: CoordinatorView[] = [];
  for (const { name, servers } of replies) {
    if (isFailure(servers)) return { waitingFor: `coordinator ${name}: ${servers.failure}` };
    views.push({ name, ...servers });
  }
  return { views, digest: undefined, ...details };
}

/** Each reconcile looks up every draining or queued shuffle server, and one reply serves many reconciles. */
const indexes = new WeakMap<readonly Registration[], ReadonlyMap<string, readonly Registration[]>>();

function atAddress(registrations: readonly Registration[], ip: string): readonly Registration[] {
  let index = indexes.get(registrations);
  if (!index) {
    const byIp = new Map<string, Registration[]>();
    for (const each of registrations) if (!byIp.get(each.ip)?.push(each)) byIp.set(each.ip, [each]);
    indexes.set(registrations, (index = byIp));
  }
  return index.get(ip) ?? [];
}

/**
 * A shuffle server's entries in some lists. If its port was taken it binds another, so entries are matched by IP address,
 * and by port only if one has the expected port.
 */
function entriesOf(lists: readonly (readonly Registration[])[], { ip, rpcPort }: ServerPod): Registration[] {
  const entries = ip === '' ? [] : lists.flatMap((list) => atAddress(list, ip));
  const atPort = entries.filter(({ port }) => port === rpcPort);
  return atPort.length > 0 ? atPort : entries;
}

/** A shuffle server's number of applications, if a coordinator that offers it gives one. */
export function listedApplications(views: readonly CoordinatorView[], { ip }: ServerPod): number | undefined {
  for (const { listed } of views)
    for (const { applications } of atAddress(listed, ip)) if (applications !== undefined) return applications;
  return undefined;
}

/** The ids under which any coordinator lists the shuffle server. */
export function listedIds(views: readonly CoordinatorView[], server: ServerPod): string[] {
  const entries = views.flatMap(({ listed, excluded }) => entriesOf([listed, excluded], server));
  return [...new Set(entries.map(({ id }) => id))].sort();
}

/** Both forms that an id can take, for a shuffle server that no coordinator lists now but that may register later. */
export function derivedIds({ ip }: ServerPod, rpcPort: number, nettyPort = 17_000): string[] {
  return ip === '' ? [] : [`${ip}-${rpcPort}`, ...(nettyPort >= 0 ? [`${ip}-${rpcPort}-${nettyPort}`] : [])];
}

/**
 * Whether this coordinator has stopped assigning the shuffle server to applications. From Uniffle 0.9 it lists it as
 * excluded. Before that it reports only how many lines it has loaded, which is enough because the operator never
 * removes one line of the file while it adds another.
 */
export function excludes(view: CoordinatorView, server: ServerPod, file: readonly string[]): boolean {
  const ids = listedIds([view], server);
  // If the coordinator lists the excluded shuffle servers, that list decides and the number of lines does not.
  if (ids.length > 0 && view.excluded.length > 0)
    return ids.every((id) => view.excluded.some((each) => each.id === id));
  return view.loaded === file.length && ids.every((id) => file.includes(id));
}

// On the host network a replacement has its predecessor's id, and the predecessor's entry stays listed for a while.
// From Uniffle 0.10 an entry has its process's start time, which is on the same clock as the container's start. Before
// that it has only the time of its last heartbeat. That is on the coordinator's clock, which may be far from the clock
// of the shuffle server's node, so it is only ever compared with the same coordinator's earlier answer.

type FirstListed = Drain['firstListed'];

/** Keeps the record small, whatever a coordinator lists. */
const MAX_HEARTBEATS = MAX_COORDINATORS;

function allEntriesOf({ listed, excluded, lost }: CoordinatorView, server: ServerPod): Registration[] {
  return entriesOf([listed, excluded, lost], server);
}

/** The heartbeats that may be the predecessor's. Once there are any, they are kept until the container restarts. */
export function firstListedOf(
  before: FirstListed,
  views: readonly CoordinatorView[],
  server: ServerPod,
): FirstListed {
  const containerStart = server.startedAt;
  if (containerStart === undefined || before?.containerStart === containerStart) return before;
  const heartbeats = views
    .flatMap((view) => allEntriesOf(view, server))
    .flatMap(({ startedAt, heartbeatAt }) => (startedAt === undefined ? [heartbeatAt] : []));
  return heartbeats.length > 0
    ? { containerStart, heartbeats: [...new Set(heartbeats)].slice(0, MAX_HEARTBEATS) }
    : undefined;
}

function isFromPresentProcess(entry: Registration, server: ServerPod, firstListed: FirstListed): boolean {
  return entry.startedAt === undefined
    ? !firstListed?.heartbeats.includes(entry.heartbeatAt)
    : entry.startedAt >= (server.startedAt ?? Infinity);
}

export function hasRegistered(
  { listed, excluded }: CoordinatorView,
  server: ServerPod,
  firstListed: FirstListed,
): boolean {
  return entriesOf([listed, excluded], server).some(
    (entry) =>
      (entry.status === 'ACTIVE' || entry.status === 'EXCLUDED') &&
      isFromPresentProcess(entry, server, firstListed),
  );
}

export function hasEverRegistered(
  view: CoordinatorView,
  server: ServerPod,
  firstListed: FirstListed,
): boolean {
  return (
    server.startedAt === undefined ||
    allEntriesOf(view, server).some((entry) => isFromPresentProcess(entry, server, firstListed))
  );
}
