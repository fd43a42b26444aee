import { getProperties } from 'properties-file';

/** The text of a conf file, or its properties. */
export type ConfSource = string | Readonly<Record<string, string | number | boolean>>;

/** Every property that the stand-in acts on and that has the same default in each release. */
const DEFAULTS = {
  'rss.rpc.server.port': 19999,
  'rss.jetty.http.port': 19998,
  'rss.coordinator.server.heartbeat.timeout': 30_000,
  'rss.coordinator.exclude.nodes.check.interval.ms': 60_000,
  'rss.server.heartbeat.delay': 10_000,
  'rss.server.heartbeat.interval': 10_000,
  'rss.server.app.expired.withoutHeartbeat': 60_000,
};

export class Conf {
  readonly properties: ReadonlyMap<string, string>;

  constructor(source: ConfSource) {
    const entries = Object.entries(typeof source === 'string' ? getProperties(source) : source);
    this.properties = new Map(entries.map(([key, value]) => [key, String(value).trim()]));
  }

  text(key: string): string | undefined {
    return this.properties.get(key) || undefined;
  }

  integer(key: keyof typeof DEFAULTS): number {
    return this.optionalInteger(key) ?? DEFAULTS[key];
  }

  optionalInteger(key: string): number | undefined {
    const value = this.properties.get(key);
    if (value === undefined) return undefined;
    if (!/^[+-]?\d+$/.test(value)) throw new Error(`${key} must be a whole number, but is "${value}"`);
    return Number(value);
  }
}

/** The text of a conf file. Uniffle's start script needs a space, not `=`, after the RPC port's key. */
export function confText(source: ConfSource): string {
  if (typeof source === 'string') return source;
  return Object.entries(source)
    .map(([key, value]) => `${key} ${String(value).replaceAll('\\', '\\\\')}\n`)
    .join('');
}

/** Makes a drain take seconds, and a real server small. The operator adds ports, quorum and exclude file. */
export const QUICK_CONF = {
  coordinator: {
    'rss.coordinator.exclude.nodes.check.interval.ms': 200,
    'rss.coordinator.server.heartbeat.timeout': 6000,
  },
  server: {
    'rss.server.heartbeat.delay': 100,
    'rss.server.heartbeat.interval': 1000,
    'rss.server.app.expired.withoutHeartbeat': 4000,
    'rss.storage.type': 'MEMORY_LOCALFILE',
    'rss.storage.basePath': '/tmp/rssdata',
    'rss.server.buffer.capacity': '64m',
    'rss.server.read.buffer.capacity': '32m',
    'rss.server.disk.capacity': '100m',
    'rss.server.health.check.enable': false,
  },
} as const;
