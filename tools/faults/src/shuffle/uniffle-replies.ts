// What the model's processes answer to the operator, in the way of each release.

import { EXPIRY_KEY, RPC_PORT } from './service.ts';

export const RELEASES = ['0.8', '0.9', '0.10'] as const;
export type Release = (typeof RELEASES)[number];

export interface Application {
  readonly id: string;
  readonly from: number;
  readonly until: number;
}

export interface ServerState {
  readonly id: string;
  readonly ip: string;
  readonly startedAt: number;
  /** What it tells the coordinators, by its node's clock. */
  readonly startTime: number;
  readonly firstHeartbeatAt: number;
  /** What its server.conf said when it started. */
  readonly expiryMs: number;
  /** Those that ended too long ago to be in the gauge are dropped. */
  applications: Application[];
  total: number;
}

/** A shuffle server as a coordinator knows it. */
export interface Heartbeat {
  readonly server: ServerState;
  readonly at: number;
}

/** How long a coordinator goes on listing a shuffle server that has stopped. */
const LINGER_MS = 5000;

const reply = (data: unknown): object => ({ code: 0, data });
const metrics = (values: Record<string, number>): object => ({
  metrics: Object.entries(values).map(([name, value]) => ({ name, value })),
});

export const applicationsAt = ({ applications }: ServerState, at: number): Application[] =>
  applications.filter(({ from, until }) => from <= at && at < until);

/** The gauge is refreshed twice in each expiry. */
function gaugeAt(server: ServerState, now: number): number {
  return applicationsAt(server, now - ((now - server.startedAt) % (server.expiryMs / 2))).length;
}

export function serverReply(
  release: Release,
  server: ServerState,
  url: URL,
  now: number,
): object | undefined {
  if (url.pathname !== '/metrics/server')
    return release === '0.10'
      ? reply([{ argumentKey: EXPIRY_KEY, argumentValue: String(server.expiryMs) }])
      : undefined;
  const name = 'topN_of_total_data_size_for_app';
  if (url.searchParams.get('name[]') !== name)
    return metrics({ app_num_with_node: gaugeAt(server, now), total_app_num: server.total });
  const named = release === '0.8' ? [] : applicationsAt(server, now);
  return { metrics: named.map(({ id }) => ({ name, labelNames: ['app_id'], labelValues: [id], value: 1 })) };
}

export function coordinatorReply(
  release: Release,
  { excluded, heartbeats }: { readonly excluded: ReadonlySet<string>; heartbeats(): Heartbeat[] },
  { pathname, searchParams }: URL,
  now: number,
): object | undefined {
  if (pathname === '/metrics/server') return metrics({ exclude_server_num: excluded.size });
  if (pathname === '/api/app/appInfos') return release === '0.8' ? undefined : reply([]);
  const asked = searchParams.get('status');
  // Release 0.9 lists the lines of the file, whether or not they match a shuffle server.
  if (release === '0.9' && asked === 'EXCLUDED')
    return reply([...excluded].map((id) => ({ id, status: asked })));
  const listOf = ({ server, at }: Heartbeat): string | null =>
    now - at > LINGER_MS ? 'LOST' : release === '0.10' && excluded.has(server.id) ? 'EXCLUDED' : null;
  return reply(
    heartbeats()
      .filter((each) => listOf(each) === asked)
      .map(({ server, at }) => ({
        id: server.id,
        ip: server.ip,
        grpcPort: RPC_PORT,
        timestamp: at,
        status: asked === 'LOST' ? asked : 'ACTIVE',
        ...(release === '0.10' && {
          startTime: server.startTime,
          displayMetrics: { app: gaugeAt(server, at).toFixed(1) },
        }),
      })),
  );
}
