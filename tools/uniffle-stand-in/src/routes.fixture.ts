import { freePort } from '@muster/local-cluster';
import type { Network, Running } from './index.ts';

export interface Listed {
  readonly id: string;
  readonly ip: string;
  readonly status: string;
  readonly timestamp: number;
  readonly startTime?: number;
  readonly displayMetrics?: { readonly app?: string };
}

interface Envelope<T> {
  readonly data: T;
}

/** Reads Uniffle's own routes, as a controller would. */
export function routesOn(network: Network) {
  const get = (target: Running, path: string) => network.request('GET', target.httpUrl + path);
  const json = async <T>(target: Running, path: string) => JSON.parse((await get(target, path)).body) as T;
  const nodes = async (target: Running, status?: string) =>
    (await json<Envelope<Listed[]>>(target, `/api/server/nodes${status ? `?status=${status}` : ''}`)).data;
  return {
    get,
    json,
    nodes,
    ids: async (target: Running, status?: string) => (await nodes(target, status)).map(({ id }) => id),
    async metrics(target: Running) {
      const { metrics } = await json<{ metrics: { name: string; value: number }[] }>(
        target,
        '/metrics/server',
      );
      return Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
    },
    async conf(target: Running, path: string) {
      const { data } = await json<Envelope<{ argumentKey: string; argumentValue: string }[]>>(target, path);
      return Object.fromEntries(data.map((pair) => [pair.argumentKey, pair.argumentValue]));
    },
  };
}

export async function freePorts() {
  return { 'rss.rpc.server.port': await freePort(), 'rss.jetty.http.port': await freePort() };
}
