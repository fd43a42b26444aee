import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach } from '@jest/globals';
import { type Clock, ManualClock } from '@muster/controller-runtime';
import { DEBOUNCE_MS } from './cluster/watches.ts';
import { start } from './run.fixture.ts';

const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

interface Metadata {
  readonly apiVersion?: string;
  readonly metadata: { readonly name: string };
}

/**
 * A command's clock. The delay that batches changes takes no time, so the command reacts to each change by itself.
 * Every longer delay, such as before a retry, ends only when the test advances `manual`.
 */
function commandClock(manual: ManualClock): Clock {
  return {
    now: () => manual.now(),
    elapsed: () => manual.elapsed(),
    after(ms, callback) {
      if (ms > DEBOUNCE_MS) return manual.after(ms, callback);
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    },
  };
}

/**
 * An API server on loopback that answers with these objects, by their plural, and with `logs`, by pod name or
 * `NAME previous`. It sends each log from its start whatever `sinceTime` says, and notes patches without applying them.
 */
export async function serve(objects: Record<string, Metadata[]>, logs: Record<string, string> = {}) {
  const activity = new EventEmitter();
  const watches = new Map<string, ServerResponse>();
  /** The latest open log stream of each pod. */
  const followers = new Map<string, ServerResponse>();
  const logQueries: URLSearchParams[] = [];
  const patches: unknown[] = [];
  const kubectlCalls: (readonly string[])[] = [];

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://loopback');
    const [plural = '', name, subresource] = pathname.replace(/.*\/namespaces\/lab\//, '').split('/');
    // An object that states its version is served in no other.
    const isOtherVersion = objects[plural]?.some(
      ({ apiVersion }) => apiVersion && !pathname.includes(`/${apiVersion}/`),
    );
    const items = isOtherVersion ? undefined : objects[plural];
    const named = items?.find(({ metadata }) => metadata.name === name);
    if (request.method === 'PATCH') patches.push(JSON.parse(await text(request)));

    if (name && subresource === 'log') {
      logQueries.push(searchParams);
      const ofPrevious = searchParams.get('previous') === 'true' ? logs[`${name} previous`] : undefined;
      response.writeHead(name in logs ? 200 : 500).write(ofPrevious ?? logs[name] ?? 'no kubelet');
      if (searchParams.get('follow') === 'true') followers.set(name, response);
      else response.end();
    } else if (pathname === '/apis/kubeflow.org/v1') {
      const resources = Object.keys(objects).map((name) => ({ name }));
      response.end(JSON.stringify({ kind: 'APIResourceList', resources }));
    } else if (!items || (name && !named)) response.writeHead(404).end();
    else if (searchParams.has('watch')) watches.set(plural, response);
    else response.end(JSON.stringify(named ?? { metadata: { resourceVersion: '1' }, items }));
    activity.emit('change');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const folder = mkdtempSync(join(tmpdir(), 'command-line-'));
  const kubeconfig = join(folder, 'config');
  const { port } = server.address() as AddressInfo;
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c', namespace: 'lab' } }],
    clusters: [{ name: 'c', cluster: { server: `http://127.0.0.1:${port}` } }],
    users: [{ name: 'c', user: {} }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  cleanUps.push(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });

  /** Tests `condition` again after each request and each write to the terminal. */
  async function until(condition: () => boolean): Promise<void> {
    while (!condition()) await once(activity, 'change');
  }

  const clock = new ManualClock();
  let version = 1;
  return {
    clock,
    followers,
    logQueries,
    patches,
    kubectlCalls,
    until,
    /** Starts `kubectl muster` against this server. */
    muster(...argv: string[]) {
      const running = start(argv, {
        env: { KUBECONFIG: kubeconfig },
        clock: commandClock(clock),
        runKubectl: async (args) => (kubectlCalls.push(args), 0),
        onOutput: () => activity.emit('change'),
      });
      cleanUps.unshift(running.interrupt);
      return running;
    },
    /** Sends a change of `object` to the command's watch. */
    async notify(plural: string, object: Metadata) {
      await until(() => watches.has(plural));
      const metadata = { ...object.metadata, resourceVersion: `${++version}` };
      const event = { type: 'MODIFIED', object: { ...object, metadata } };
      watches.get(plural)?.write(`${JSON.stringify(event)}\n`);
    },
  };
}
