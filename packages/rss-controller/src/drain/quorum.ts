import type { Server } from '../server-source.ts';
import type { Coordinator, Roster } from '../uniffle/coordinator-probe.ts';
import { type Failure, isFailure } from '../uniffle/http.ts';
import type { Registration } from '../uniffle/replies.ts';

/** What one running coordinator says. */
export interface Voice extends Roster {
  readonly name: string;
}

/** What all running coordinators say, or what keeps us from knowing. Coordinators do not talk to each other, so each counts. */
export type Quorum =
  { readonly voices: readonly Voice[] } | { readonly silence: string; readonly isPending?: boolean };

export function quorumOf(coordinators: readonly Coordinator[] | Failure | undefined): Quorum {
  if (!coordinators) return { silence: 'the coordinators to answer', isPending: true };
  if (isFailure(coordinators)) return { silence: `the list of coordinators: ${coordinators.failure}` };
  const voices: Voice[] = [];
  for (const { name, roster } of coordinators) {
    if (isFailure(roster)) return { silence: `coordinator ${name}: ${roster.failure}` };
    if (roster) voices.push({ name, ...roster });
  }
  return { voices };
}

/** A server whose port was taken binds another, so the address alone decides unless the port tells entries apart. */
function entriesOf(registrations: readonly Registration[], { ip, rpcPort }: Server): Registration[] {
  const atAddress = registrations.filter((each) => ip !== '' && each.ip === ip);
  const atPort = atAddress.filter(({ port }) => port === rpcPort);
  return atPort.length > 0 ? atPort : atAddress;
}

/** The ids under which any coordinator knows the server. */
export function listedIds(voices: readonly Voice[], server: Server): string[] {
  const entries = voices.flatMap(({ listed, excluded }) => entriesOf([...listed, ...excluded], server));
  return [...new Set(entries.map(({ id }) => id))].sort();
}

/** Both forms that an id can take, for a server that no coordinator lists now but one may later. */
export function derivedIds(
  { ip }: Server,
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
 * Whether this coordinator has stopped handing the server out. From 0.9 it lists it as excluded. Otherwise all that it
 * tells is how many lines it has loaded, which is enough because the file never swaps one line for another.
 */
export function excludes(voice: Voice, server: Server, file: readonly string[]): boolean {
  const ids = listedIds([voice], server);
  // A count must not overrule a coordinator that says whom it excludes.
  if (ids.length > 0 && voice.excluded.length > 0)
    return ids.every((id) => voice.excluded.some((each) => each.id === id));
  return voice.loaded === file.length && ids.every((id) => file.includes(id));
}

/** On the host network a replacement has its predecessor's id, whose entry lingers. Only a newer heartbeat is its own. */
function heardSinceStart(registrations: readonly Registration[], server: Server): Registration[] {
  const since = server.startedAt ?? Infinity;
  // A listed start is on the same node's clock as the container's, which is rounded down to a second.
  return entriesOf(registrations, server).filter(
    ({ startedAt, heartbeatAt }) => (startedAt ?? heartbeatAt - 1000) >= since,
  );
}

export function hasRegistered({ listed, excluded }: Voice, server: Server): boolean {
  return heardSinceStart([...listed, ...excluded], server).some(
    ({ status }) => status === 'ACTIVE' || status === 'EXCLUDED',
  );
}

export function hasEverHeard({ listed, excluded, lost }: Voice, server: Server): boolean {
  return (
    server.startedAt === undefined || heardSinceStart([...listed, ...excluded, ...lost], server).length > 0
  );
}
