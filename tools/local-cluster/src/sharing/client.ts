// A test file's side of `serveTestFiles`.
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { SetupError } from '../setup-error.ts';

async function post(verb: 'call' | 'lock', name: string, body?: string): Promise<IncomingMessage> {
  const socketPath = process.env.MUSTER_CLUSTER_OWNER;
  if (!socketPath)
    throw new SetupError('There is no shared cluster. Run this file with: npm test -w PROJECT -- FILE');
  const sent = request({
    socketPath,
    method: 'POST',
    path: `/${verb}/${encodeURIComponent(name)}`,
    agent: false,
  });
  const [response] = (await once(sent.end(body), 'response')) as [IncomingMessage];
  return response;
}

/** Calls the process that owns the shared clusters. The arguments and the result travel as JSON. */
export async function callClusterOwner<Result>(name: string, ...args: unknown[]): Promise<Result> {
  // JSON would turn an optional argument that is `undefined` into null.
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const response = await post('call', name, JSON.stringify(given));
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`${name} failed: ${body}`);
  return (JSON.parse(body) as { result: Result }).result;
}

/** Waits until no other test file holds the lock of this name. Resolves to the function that releases it. */
export async function acquireLock(name: string): Promise<() => void> {
  const response = await post('lock', name);
  return () => void response.destroy();
}
