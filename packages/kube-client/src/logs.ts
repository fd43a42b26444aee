import type { LogOptions, ObjectRef } from './client.ts';
import { describe, pathTo, queryOf } from './paths.ts';
import { Pods } from './resource.ts';
import type { Requester } from './transport/requester.ts';

export async function* logs(
  requester: Requester,
  { namespace, name }: ObjectRef,
  options: LogOptions,
): AsyncGenerator<Uint8Array> {
  const { container, follow, previous, sinceSeconds, sinceTime, tailLines, limitBytes, timestamps } = options;
  const parts = { namespace, name, subresource: 'log' };
  const what = describe('get', Pods, parts);
  const query = { container, follow, previous, sinceSeconds, sinceTime, tailLines, limitBytes, timestamps };
  const path = pathTo(what, Pods, parts, 'object') + queryOf(query);
  yield* requester.stream(
    // The log is plain text, but the API server refuses a request that accepts only that.
    {
      what,
      method: 'GET',
      resource: Pods.plural,
      path,
      headers: { accept: 'application/json, */*' },
      idempotent: true,
    },
    { ...options, bodyTimeoutMs: follow ? undefined : 0 },
  );
}
