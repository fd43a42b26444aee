import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach } from '@jest/globals';
import { start } from '../run.fixture.ts';

const cleanUps: (() => void)[] = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

type Plural = 'pods' | 'pytorchjobs';

/** An API server on loopback with one job, its pods and their logs. It resumes a log from its start. */
export async function serve(job: object, pods: object[], logs: Record<string, string>) {
  const watches = new Map<string, ServerResponse>();
  const followers = new Map<string, ServerResponse>();
  const asked: URLSearchParams[] = [];
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://loopback');
    const [plural = '', name, log] = pathname.replace(/.*\/namespaces\/lab\//, '').split('/');
    const items = plural === 'pods' ? pods : [job];
    if (plural !== 'pods' && plural !== 'pytorchjobs') response.writeHead(404).end();
    else if (name && log) {
      asked.push(searchParams);
      response.writeHead(name in logs ? 200 : 500).write(logs[name] ?? 'no kubelet');
      if (searchParams.get('follow') === 'true') followers.set(name, response);
      else response.end();
    } else if (searchParams.has('watch')) watches.set(plural, response);
    else response.end(JSON.stringify(name ? job : { metadata: { resourceVersion: '1' }, items }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const dir = mkdtempSync(join(tmpdir(), 'command-line-'));
  const kubeconfig = join(dir, 'config');
  const config = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c', namespace: 'lab' } }],
    clusters: [
      { name: 'c', cluster: { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } },
    ],
    users: [{ name: 'c', user: {} }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  cleanUps.push(() => {
    server.close().closeAllConnections();
    rmSync(dir, { recursive: true });
  });

  let version = 1;
  return {
    asked,
    followers,
    logs(...args: string[]) {
      const running = start(['logs', 'mnist', ...args], { env: { KUBECONFIG: kubeconfig } });
      cleanUps.unshift(running.interrupt);
      return running;
    },
    async store(plural: Plural, object: { metadata: object }) {
      await until(() => watches.has(plural));
      const metadata = { ...object.metadata, resourceVersion: `${++version}` };
      watches
        .get(plural)
        ?.write(`${JSON.stringify({ type: 'MODIFIED', object: { ...object, metadata } })}\n`);
    },
  };
}

export async function until(condition: () => boolean) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 5).unref());
}
