import type { ListMeta } from '@muster/kubernetes-api/meta/v1';
import { JSONParser } from '@streamparser/json';
import type { ListOptions, Page } from './client.ts';
import { TransportError } from './errors.ts';
import { describe, pathTo, queryOf } from './paths.ts';
import type { KubeObject, Resource, Stored } from './resource.ts';
import { malformedResponse, parseObject } from './transport/responses.ts';
import type { Request, Requester } from './transport/requester.ts';

const PAGE_SIZE = 500;
const METADATA_ONLY = { accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' };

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
  const headers = {
    ...(compress && { 'accept-encoding': 'gzip' }),
    ...(options.metadataOnly && METADATA_ONLY),
  };
  const keep = (item: unknown): Stored<T> => {
    const object = item as Stored<T> | null;
    if (!object?.metadata) throw malformedResponse(what, 'is not a list');
    // Built-in kinds leave these out of list items, though not out of watch events.
    Object.assign(object, { apiVersion: resource.apiVersion, kind: resource.kind });
    return trim ? (trim(object) as Stored<T>) : object;
  };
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
    const { items, metadata } =
      limit === undefined
        ? await streamList(requester, request, options, keep)
        : asList(what, parseObject(what, await requester.fetch(request, options)), keep);
    if (token && metadata.continue === token) throw malformedResponse(what, 'repeats the same page');
    token = metadata.continue;
    yield { items, resourceVersion: metadata.resourceVersion ?? '' };
  } while (token);
}

interface List<T> {
  readonly items: T[];
  readonly metadata: ListMeta;
}

function asList<T>(what: string, body: unknown, keep: (item: unknown) => T): List<T> {
  const { items, metadata }: { items?: unknown; metadata?: ListMeta } = body ?? {};
  // Mistaking some other response for an empty list would make every object look deleted.
  if (!metadata || (items !== null && !Array.isArray(items))) throw malformedResponse(what, 'is not a list');
  return { items: (items ?? []).map(keep), metadata };
}

/** A list without a limit may be hundreds of megabytes, so each item is replaced by what is kept of it as it arrives. */
async function streamList<T>(
  requester: Requester,
  request: Request,
  options: ListOptions,
  keep: (item: unknown) => T,
): Promise<List<T>> {
  const { what } = request;
  const parser = new JSONParser({ paths: ['$.items.*', '$'] });
  let body: unknown;
  parser.onValue = ({ value, key = '', parent }) => {
    if (parent) Object.assign(parent, { [key]: keep(value) });
    else body = value;
  };
  parser.onError = (error) => {
    throw error instanceof TransportError ? error : malformedResponse(what, 'is not JSON');
  };
  for await (const chunk of requester.stream(request, { ...options, bodyTimeoutMs: 0 })) parser.write(chunk);
  return asList(what, body, (kept) => kept as T);
}
