import type { PollSource } from '@muster/controller-runtime';
import { type Address, getJson, isFailure } from './http.ts';
import { metricsPath, sampleOf } from './replies.ts';
import { APPLICATIONS_GAUGE, MAX_SERVER_REPLY_BYTES } from './server-poll.ts';

export interface Survey {
  /** The number of applications, by IP address. A shuffle server that has not been asked, or did not answer, has none. */
  readonly applications: ReadonlyMap<string, number>;
  /** The index of the shuffle server to ask next. */
  readonly next: number;
}

const SERVERS_PER_READ = 20;
/** New drains wait for the first read, so a shuffle server that hangs must not delay it for long. */
const TIMEOUT_MS = 2000;

/**
 * Asks a few shuffle servers for their number of applications, and the next few on the next read. So the rate of
 * requests is the same for any size of fleet.
 */
export const surveyServers: PollSource<readonly Address[], Survey> = {
  async read(servers, { signal, previous }) {
    // The survey starts again whenever the list changes. From a fixed start it would mostly ask the same servers.
    const first = previous?.next ?? Math.floor(Math.random() * servers.length);
    const asked = [...servers.slice(first), ...servers.slice(0, first)].slice(0, SERVERS_PER_READ);
    const limits = { signal, maxBytes: MAX_SERVER_REPLY_BYTES, timeoutMs: TIMEOUT_MS };
    const applications = new Map(previous?.applications);
    await Promise.all(
      asked.map(async (address) => {
        const reply = await getJson(address, metricsPath(APPLICATIONS_GAUGE), limits);
        const count = isFailure(reply) ? undefined : sampleOf(reply.json, APPLICATIONS_GAUGE);
        if (count === undefined) applications.delete(address.ip);
        else applications.set(address.ip, count);
      }),
    );
    return { applications, next: (first + asked.length) % servers.length };
  },
};
