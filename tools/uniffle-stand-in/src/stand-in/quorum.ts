import type { Conf } from '../conf.ts';
import { send } from '../send.ts';
import type { Heartbeat } from './messages.ts';

export type Resolve = (host: string) => string | undefined | Promise<string | undefined>;

/**
 * A real server takes about 30 s, three default heartbeats, to follow a coordinator to a new address.
 * Counted in heartbeats, that gap is short under a quick conf, but still there.
 */
const HEARTBEATS_PER_LOOKUP = 3;

/** Makes the function that sends one heartbeat to every coordinator. It never rejects. */
export function quorumOf(conf: Conf, resolve: Resolve): (heartbeat: Heartbeat) => Promise<unknown> {
  const quorum = conf.text('rss.coordinator.quorum') ?? '';
  const timeout = conf.integer('rss.server.heartbeat.interval');
  const coordinators = quorum.split(',').map((entry) => {
    const [, host, port] = /^([^:]+):(\d+)$/.exec(entry.trim()) ?? [];
    if (!host || !port) throw new Error(`rss.coordinator.quorum must be host:port pairs, but is "${quorum}"`);
    let address: string | undefined;
    let sent = 0;
    return async (value: string) => {
      if (sent++ % HEARTBEATS_PER_LOOKUP === 0 || !address) address = await resolve(host);
      if (address) await send('POST', `http://${address}:${port}/stand-in/heartbeat?value=${value}`, timeout);
    };
  });
  return (heartbeat) => {
    const value = encodeURIComponent(JSON.stringify(heartbeat));
    return Promise.allSettled(coordinators.map((sendTo) => sendTo(value)));
  };
}
