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
  /** `digest` identifies the coordinators that were asked; see `digestCoordinators`. */
  | { readonly views: readonly CoordinatorView[]; readonly digest: string | undefined }
  | { readonly waitingFor: string; readonly isPending?: boolean };

export function coordinatorViewsOf(
  replies: readonly CoordinatorReply[] | Failure | undefined,
  digest?: string,
): CoordinatorViews {
  if (!replies) return { waitingFor: 'the coordinators to answer', isPending: true };
  if (isFailure(replies)) return { waitingFor: `the list of coordinators: ${replies.failure}` };
  const views: CoordinatorView[] = [];
  for (const { name, servers } of replies) {
    if (isFailure(servers)) return { waitingFor: `coordinator ${name}: ${servers.failure}` };
    views.push({ name, ...servers });
  }
  return { views, digest };
}

/**
 * A shuffle server's entries in a list. If its port was taken it binds another, so entries are matched by IP address,
 * and by port only if one has the expected port.
 */
function entriesOf(registrations: readonly Registration[], { ip, rpcPort }: ServerPod): Registration[] {
  const atAddress = registrations.filter((each) => ip !== '' && each.ip === ip);
  const atPort = atAddress.filter(({ port }) => port === rpcPort);
  return atPort.length > 0 ? atPort : atAddress;
}

/** The ids under which any coordinator lists the shuffle server. */
export function listedIds(views: readonly CoordinatorView[], server: ServerPod): string[] {
  const entries = views.flatMap(({ listed, excluded }) => entriesOf([...listed, ...excluded], server));
  return [...new Set(entries.map(({ id }) => id))].sort();
}

/** Both forms that an id can take, for a shuffle server that no coordinator lists now but that may register later. */
export function derivedIds(
  { ip }: ServerPod,
  rpcPort: number,
  conf: ReadonlyMap<string, string> | undefined,
): string[] {
  const nettyPort = Number(conf?.get('rss.server.netty.port') ?? 17_000);
  return ip === ''
    ? []
    : [
        `${ip}-${rpcPort}`,
        ...(Number.isInteger(nettyPort) && nettyPort >= 0 ? [`${ip}-${rpcPort}-${nettyPort}`] : []),
      ];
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

/**
 * The entries that the pod's present process made. On the host network a replacement has its predecessor's id, and the
 * predecessor's entry stays for a while, so only an entry newer than the container's start counts.
 */
function entriesSinceStart(registrations: readonly Registration[], server: ServerPod): Registration[] {
  const since = server.startedAt ?? Infinity;
  // A listed start time is on the same clock as the container's. A heartbeat is on the coordinator's clock, and the
  // container's start is rounded down to a second, so a heartbeat must be a second newer.
  return entriesOf(registrations, server).filter(
    ({ startedAt, heartbeatAt }) => (startedAt ?? heartbeatAt - 1000) >= since,
  );
}

export function hasRegistered({ listed, excluded }: CoordinatorView, server: ServerPod): boolean {
  return entriesSinceStart([...listed, ...excluded], server).some(
    ({ status }) => status === 'ACTIVE' || status === 'EXCLUDED',
  );
}

export function hasEverRegistered({ listed, excluded, lost }: CoordinatorView, server: ServerPod): boolean {
  return (
    server.startedAt === undefined || entriesSinceStart([...listed, ...excluded, ...lost], server).length > 0
  );
}
