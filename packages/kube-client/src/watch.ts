import type { Status } from '@muster/kubernetes-api/meta/v1';
import type { WatchEvent, WatchOptions } from './client.ts';
import { TransportError } from './errors.ts';
import { LineSplitter } from './lines.ts';
import { describe, pathTo, queryOf } from './paths.ts';
import type { KubeObject, Resource, Stored } from './resource.ts';
import { malformedResponse, parseObject, statusError } from './transport/responses.ts';
import type { Requester } from './transport/requester.ts';

/** Ten times the largest object that etcd stores by default. */
const MAX_EVENT_BYTES = 16 * 1024 * 1024;
const MIN_WATCH_SECONDS = 300;

export async function* watch<T extends KubeObject>(
  requester: Requester,
  resource: Resource<T>,
  options: WatchOptions,
): AsyncGenerator<WatchEvent<T>> {
  const { namespace, labelSelector, fieldSelector, resourceVersion, signal, onOpen } = options;
  // Jittered, so that watches which began together do not reconnect together.
  const timeoutSeconds = options.timeoutSeconds ?? Math.floor(MIN_WATCH_SECONDS * (1 + Math.random()));
  const what = describe('watch', resource, { namespace });
  const query = queryOf({
    watch: true,
    allowWatchBookmarks: true,
    resourceVersion,
    timeoutSeconds,
    labelSelector,
    fieldSelector,
  });
  const path = pathTo(what, resource, { namespace }, 'selection') + query;
  const chunks = requester.stream(
    { what, method: 'GET', resource: resource.plural, path, idempotent: true },
    { signal, priority: 'urgent', bodyTimeoutMs: timeoutSeconds * 1000, onOpen },
  );

  const lines = new LineSplitter(MAX_EVENT_BYTES, () =>
    malformedResponse(what, 'holds an event of over 16 MiB'),
  );
  for await (const chunk of chunks) {
    for (const line of lines.push(chunk)) {
      if (signal?.aborted) throw new TransportError('ABORT_ERR', true, `${what}: aborted`);
      if (line.trim()) yield toEvent(what, line);
    }
  }
  if (lines.midLine) throw malformedResponse(what, 'ends in the middle of an event');
}

function toEvent<T extends KubeObject>(what: string, line: string): WatchEvent<T> {
  const { type, object } = parseObject(what, line) as { type?: unknown; object?: Partial<Stored<T>> };
  if (type === 'ERROR') throw statusError(what, (object ?? {}) as Status);
  const resourceVersion = object?.metadata?.resourceVersion;
  if (resourceVersion && typeof resourceVersion === 'string') {
    if (type === 'BOOKMARK') return { type, resourceVersion };
    if (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED')
      return { type, object: object as Stored<T> };
  }
  throw malformedResponse(what, 'holds a line that is not a watch event');
}
