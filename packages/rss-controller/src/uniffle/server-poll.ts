import type { PollContext, PollResult, PollSource } from '@muster/controller-runtime';
import { ConfigMaps } from '@muster/kube-client';
import { expiryMsIn } from '../conf/expiry.ts';
import { readProperties } from '../conf/properties.ts';
import { type Address, type Failure, getJson, isFailure } from './http.ts';
import { metricsPath, sampleOf, settingsOf } from './replies.ts';

export interface ServerLoad {
  /** The number of live applications. Uniffle refreshes this gauge only periodically, so it may be out of date. */
  readonly applications: number;
  /** The number of applications ever seen. Unlike the gauge, it rises as soon as one arrives. */
  readonly total: number;
  /** The expiry that the process runs with, if it is idle and reports it, as it does from Uniffle 0.10. */
  readonly expiryMs?: number | undefined;
  /** For an idle shuffle server that does not report it: the expiry that its ConfigMap has now. */
  readonly configuredExpiryMs?: number | undefined;
  /** The time on the shuffle server's own clock when it gave these numbers, if its reply says. */
  readonly serverTime?: number | undefined;
}

export interface ServerTarget extends Address {
  /** The ConfigMap that its pod mounts. */
  readonly configMap: { readonly namespace: string; readonly name: string };
}

export const APPLICATIONS_GAUGE = 'app_num_with_node';
const COUNTER = 'total_app_num';
export const MAX_SERVER_REPLY_BYTES = 1024 * 1024;

/** The number of applications in a poll's result. `undefined` if there is no result, or the poll failed. */
export function applicationsOf(result: PollResult<ServerLoad | Failure> | undefined): number | undefined {
  return result && !isFailure(result.value) ? result.value.applications : undefined;
}

export const serverLoad: PollSource<ServerTarget, ServerLoad | Failure> = {
  async read(target, context) {
    const limits = { signal: context.signal, maxBytes: MAX_SERVER_REPLY_BYTES };
    const reply = await getJson(target, metricsPath(APPLICATIONS_GAUGE, COUNTER), limits);
    if (isFailure(reply)) return reply;
    const [applications, total] = [sampleOf(reply.json, APPLICATIONS_GAUGE), sampleOf(reply.json, COUNTER)];
    if (applications === undefined || total === undefined)
      return { failure: `its metrics lack ${applications === undefined ? APPLICATIONS_GAUGE : COUNTER}` };
    const load = { applications, total, serverTime: reply.date };
    if (applications > 0) return load;

    const conf = await getJson(target, '/api/shuffleServer/conf', limits);
    // Releases before 0.10 answer 404 here. After any other failure the period is unknown, and may be longer than we
    // assume.
    if (isFailure(conf)) return conf.status === 404 ? withConfiguredExpiry(load, target, context) : conf;
    const settings = settingsOf(conf.json);
    const expiryMs = settings && expiryMsIn(settings);
    return expiryMs === undefined
      ? { failure: 'its list of settings is not understood' }
      : { ...load, expiryMs };
  },
};

/** The watch may not yet show that the expiry has been raised, although a shuffle server has started with the new one. */
async function withConfiguredExpiry(
  load: ServerLoad,
  { configMap }: ServerTarget,
  { client, signal }: PollContext<unknown>,
): Promise<ServerLoad | Failure> {
  try {
    const live = await client.get(ConfigMaps, configMap, { lane: configMap.namespace, signal });
    const text = live?.data?.['server.conf'];
    const properties = text === undefined ? undefined : readProperties(text);
    return { ...load, configuredExpiryMs: properties && expiryMsIn(properties) };
  } catch (error) {
    return {
      failure: `ConfigMap ${configMap.name} has its settings, and cannot be read: ${(error as Error).message}`,
    };
  }
}
