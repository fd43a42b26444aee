import type { ListMeta } from '@muster/kubernetes-api/meta/v1';
import type { ListOptions, Page } from './client.ts';
import { describe, pathTo, queryOf } from './paths.ts';
import type { KubeObject, Resource, Stored } from './resource.ts';
import { malformedResponse, parseObject } from './transport/responses.ts';
import type { Requester } from './transport/requester.ts';

const PAGE_SIZE = 500;

/** Sends no resourceVersion. With one, the API server may answer from a stale cache and ignore the page size. */
export async function* pages<T extends KubeObject>(
  requester: Requester,
  resource: Resource<T>,
  options: ListOptions,
  compress: boolean,
): AsyncGenerator<Page<T>> {
  const { namespace, labelSelector, fieldSelector, pageSize = PAGE_SIZE, trim } = options;
  const limit = pageSize === Infinity ? undefined : pageSize;
  const what = describe('list', resource, { namespace });
  const collection = pathTo(what, resource, { namespace }, 'selection');
  const headers = compress ? { 'accept-encoding': 'gzip' } : undefined;
  let token: string | undefined;
  do {
    const path = collection + queryOf({ limit, labelSelector, fieldSelector, continue: token });
    const request = {
      what,
      method: 'GET',
      resource: resource.plural,
      path,
      headers,
      idempotent: true,
    } as const;
    const list: { items?: Stored<T>[] | null; metadata?: ListMeta } = parseObject(
      what,
      await requester.fetch(request, options),
    );
    const items = list.items === null ? [] : list.items;
    // Mistaking some other response for an empty list would make every object look deleted.
    if (!Array.isArray(items) || !list.metadata || !items.every((item) => item?.metadata)) {
      throw malformedResponse(what, 'is not a list');
    }
    if (token && list.metadata.continue === token) throw malformedResponse(what, 'repeats the same page');
    token = list.metadata.continue;
    // Built-in kinds leave these out of list items, though not out of watch events.
    const type = { apiVersion: resource.apiVersion, kind: resource.kind };
    for (const item of items) Object.assign(item, type);
    yield {
      items: trim ? (items.map(trim) as Stored<T>[]) : items,
      resourceVersion: list.metadata.resourceVersion ?? '',
    };
  } while (token);
}
