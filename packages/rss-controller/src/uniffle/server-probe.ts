import type { Probe } from '@muster/controller-runtime';
import { type Address, type Failure, getJson, isFailure } from './http.ts';
import { sampleOf, settingsOf } from './replies.ts';

export interface ServerLoad {
  /** The gauge of live applications. It is refreshed only once per period, so alone it proves nothing. */
  readonly applications: number;
  /** Applications ever seen. It rises the moment that one arrives. */
  readonly total: number;
  /** The running process's own value of `EXPIRY_KEY`, where it tells. The ConfigMap may have changed since it started. */
  readonly expiry?: string | undefined;
}

export const EXPIRY_KEY = 'rss.server.app.expired.withoutHeartbeat';
export const DEFAULT_EXPIRY = '60000';
const GAUGE = 'app_num_with_node';
const COUNTER = 'total_app_num';
const MAX_BYTES = 1024 * 1024;

export const serverProbe: Probe<Address, ServerLoad | Failure> = {
  async read(address, { signal }) {
    const bounds = { signal, maxBytes: MAX_BYTES };
    const reply = await getJson(address, `/metrics/server?name%5B%5D=${GAUGE}&name%5B%5D=${COUNTER}`, bounds);
    if (isFailure(reply)) return reply;
    const [applications, total] = [sampleOf(reply.json, GAUGE), sampleOf(reply.json, COUNTER)];
    if (applications === undefined || total === undefined)
      return { failure: `its metrics lack ${applications === undefined ? GAUGE : COUNTER}` };
    if (applications > 0) return { applications, total };

    const conf = await getJson(address, '/api/shuffleServer/conf', bounds);
    // Releases before 0.10 have no such route. Any other failure could hide a longer period.
    if (isFailure(conf)) return conf.status === 404 ? { applications, total } : conf;
    const settings = settingsOf(conf.json);
    if (!settings) return { failure: 'its list of settings is not understood' };
    return { applications, total, expiry: settings.get(EXPIRY_KEY) ?? DEFAULT_EXPIRY };
  },
};
