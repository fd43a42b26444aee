import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { BenchError } from '../bench-error.ts';
import { ConfigMaps, Jobs, Pods, type Resource, Secrets, Services } from '@muster/kube-client';
import type { BenchEnv, Scope } from '../env/bench-env.ts';
import { type ExpectedNames, NAMESPACE } from '../work/jobs.ts';
import { collectionPath } from '../work/writes.ts';
import { ExpectedObjects } from './expected-objects.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
const SILENCE_MS = 60_000;
const RESOURCES: readonly Resource[] = [Pods, Services, ConfigMaps, Secrets, Jobs];

export interface Observer {
  /** Resolves to `performance.now()` at the moment when the last expected object was seen. */
  readonly complete: Promise<number>;
  /** Rejects on an unexpected object, a deletion, a broken watch or a long silence. It never resolves. */
  readonly failure: Promise<never>;
  /** Like `complete`, for a few of the expected objects. */
  seen(some: ExpectedNames): Promise<number>;
  close(): void;
}

interface Event {
  readonly type: string;
  readonly object: {
    readonly message?: string;
    readonly metadata: { name: string; generateName?: string; resourceVersion: string };
  };
}

/**
 * Times every contender in the same way, with one metadata-only watch per resource. Resolves once the watches are
 * open.
 */
export async function observe(
  env: BenchEnv,
  expected: ExpectedObjects,
  { signal, defer }: Scope,
): Promise<Observer> {
  const awaited = new Map<ExpectedObjects, (at: number) => void>();
  const closers: (() => unknown)[] = [];
  let isClosed = false;
  const close = (): void => {
    isClosed = true;
    for (const each of closers) each();
  };
  defer(close);
  let finish: (at: number) => void;
  let fail: (error: unknown) => void;
  const complete = new Promise<number>((resolve) => (finish = resolve));
  const failure = new Promise<never>((_, reject) => (fail = (error) => isClosed || reject(error)));
  // Ending a trial breaks the watches when nothing awaits this any more, which must not be an unhandled rejection.
  failure.catch(() => undefined);

  const silence = setTimeout(() => {
    const [first] = expected.missing;
    if (first)
      fail(
        new BenchError(
          `Nothing happened for a minute, with ${expected.missing.size} to go, such as ${first}`,
        ),
      );
  }, SILENCE_MS);
  closers.push(() => clearTimeout(silence));

  async function open(resource: Resource, resourceVersion: string): Promise<IncomingMessage> {
    const { plural } = resource;
    const { server, tls } = env.endpoint;
    const url = `${server}${collectionPath(resource)}?watch&resourceVersion=${resourceVersion}`;
    const request = get(url, { ...tls, agent: false, headers: { accept: METADATA_ONLY } });
    request.on('error', fail);
    closers.push(() => request.destroy());
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw new BenchError(`Cannot watch ${plural}: ${response.statusCode}`);
    return response;
  }

  async function follow(resource: Resource, first: IncomingMessage, resourceVersion: string): Promise<void> {
    const { plural } = resource;
    // The API server ends a watch that falls behind, so it is resumed from the last event.
    for (let input = first; ; input = await open(resource, resourceVersion)) {
      // Once this loop has thrown it no longer listens for errors, and closing the watch then causes one.
      for await (const line of createInterface({ input }).on('error', fail)) {
        const { type, object } = JSON.parse(line) as Event;
        if (type === 'ERROR') throw new BenchError(`The watch on ${plural} failed: ${object.message}`);
        const name = object.metadata.generateName ?? object.metadata.name;
        expected.record(type, plural, name);
        for (const [some, resolve] of awaited) {
          if (some.missing.has(`${plural}/${name}`)) some.record(type, plural, name);
          if (some.missing.size === 0) resolve(performance.now());
        }
        if (expected.missing.size === 0) finish(performance.now());
        resourceVersion = object.metadata.resourceVersion;
        silence.refresh();
      }
      if (isClosed) return;
    }
  }

  for (const resource of RESOURCES.filter(({ plural }) => expected.plurals.includes(plural))) {
    for await (const { resourceVersion } of env.client.pages<object>(resource, {
      namespace: NAMESPACE,
      pageSize: 1,
      signal,
    })) {
      follow(resource, await open(resource, resourceVersion), resourceVersion).catch((error: unknown) =>
        fail(error),
      );
      break;
    }
  }
  return {
    complete,
    failure,
    close,
    seen: (some) => new Promise((resolve) => awaited.set(new ExpectedObjects(some), resolve)),
  };
}
