import { request } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Reply {
  readonly status: number;
  readonly body: string;
}

export type Method = 'GET' | 'POST' | 'DELETE';

/** One request on a connection of its own, so that none lingers to a server that a test has stopped. */
export function send(method: Method, url: string, timeout = 30_000): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const sent = request(url, { method, agent: false, timeout }, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), reject);
    });
    sent.on('timeout', () => sent.destroy(new Error(`${url} did not answer`)));
    sent.on('error', reject).end();
  });
}

export const isLoopback = (host: string): boolean => /^127(\.\d{1,3}){3}$/.test(host);
