import type { APIResourceList } from '@muster/kubernetes-api/meta/v1';
import type { KubeClient, Patch, RequestOptions, WriteOptions } from './client.ts';
import { hasStatus } from './errors.ts';
import { logs } from './logs.ts';
import { pages } from './pages.ts';
import { describe, type Extent, groupPath, pathTo, queryOf, type Target } from './paths.ts';
import type { KubeObject, Resource, Stored } from './resource.ts';
import { garbled, parseObject } from './transport/answer.ts';
import type { Request, Requester } from './transport/requester.ts';
import { watch } from './watch.ts';

const JSON_BODY = { 'content-type': 'application/json' };
const METADATA_ANSWER = {
  ...JSON_BODY,
  accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json',
};
const PATCH_TYPES: Readonly<Record<Patch['type'], string>> = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};
const METHODS = { get: 'GET', create: 'POST', replace: 'PUT', patch: 'PATCH', delete: 'DELETE' } as const;

export interface VerbOptions {
  readonly fieldManager: string;
  /** Whether to ask for lists in gzip. */
  readonly compress: boolean;
}

/** Each verb of the API, as one request. */
export function verbs(
  requester: Requester,
  { fieldManager, compress }: VerbOptions,
): Omit<KubeClient, 'server' | 'close'> {
  async function fetchObject<T extends KubeObject>(
    request: Request,
    options?: RequestOptions,
  ): Promise<Stored<T>> {
    const object: KubeObject = parseObject(request.what, await requester.fetch(request, options));
    if (!object.metadata) throw garbled(request.what, 'is not a Kubernetes object');
    return object as Stored<T>;
  }

  return {
    get: (resource, ref, options) =>
      unless404(() => fetchObject({ ...address('get', resource, ref, 'object'), repeatable: true }, options)),

    pages: (resource, options = {}) => pages(requester, resource, options, compress),

    async list(resource, options = {}) {
      const all = [];
      for await (const { items } of pages(requester, resource, options, compress)) all.push(items);
      return all.flat();
    },

    watch: (resource, options) => watch(requester, resource, options),

    logs: (ref, options = {}) => logs(requester, ref, options),

    create: async (resource, object, options = {}) =>
      fetchObject(creation(resource, object, options, JSON_BODY), options),

    submit: async (resource, object, options = {}) =>
      (await fetchObject(creation(resource, object, options, METADATA_ANSWER), options)).metadata,

    async replace(resource, object, options = {}) {
      const at = address(
        'replace',
        resource,
        targetOf(object.metadata, options),
        'object',
        writeQuery(options),
      );
      return fetchObject(
        { ...at, headers: JSON_BODY, body: typed(resource, object), repeatable: true },
        options,
      );
    },

    async patch(resource, ref, patch, options = {}) {
      const applying = patch.type === 'apply';
      const query = writeQuery(options, {
        fieldManager: patch.fieldManager ?? (applying ? fieldManager : undefined),
        force: applying ? patch.force : undefined,
      });
      return fetchObject(
        {
          ...address('patch', resource, targetOf(ref, options), 'object', query),
          headers: { 'content-type': PATCH_TYPES[patch.type] },
          body: applying ? typed(resource, patch.body as KubeObject) : JSON.stringify(patch.body),
          // A JSON patch may append to a list.
          repeatable: patch.type !== 'json',
        },
        options,
      );
    },

    async delete(resource, ref, options = {}) {
      const { uid, propagationPolicy, gracePeriodSeconds } = options;
      const preconditions = uid === undefined ? undefined : { uid };
      const request = {
        ...address('delete', resource, ref, 'object'),
        headers: METADATA_ANSWER,
        body: JSON.stringify({ preconditions, propagationPolicy, gracePeriodSeconds }),
        // By name alone, a repeat could hit the object's successor.
        repeatable: uid !== undefined,
      };
      return (await unless404(() => requester.fetch(request, options))) === undefined ? 'gone' : 'deleted';
    },

    async serves(resource, options) {
      const what = `discover ${resource.apiVersion}`;
      const path = groupPath(resource);
      const request = { what, method: 'GET', resource: 'discovery', path, repeatable: true } as const;
      const text = await unless404(() => requester.fetch(request, options));
      if (text === undefined) return false;
      const { kind, resources } = parseObject(what, text) as Partial<APIResourceList>;
      if (kind !== 'APIResourceList') throw garbled(what, 'is not a list of resources');
      return (resources ?? []).some(({ name }) => name === resource.plural);
    },
  };
}

function address(
  verb: keyof typeof METHODS,
  resource: Resource,
  target: Target,
  extent: Extent,
  query = '',
): Pick<Request, 'what' | 'method' | 'resource' | 'path'> {
  const what = describe(verb, resource, target);
  const path = pathTo(what, resource, target, extent) + query;
  return { what, method: METHODS[verb], resource: resource.plural, path };
}

function creation(
  resource: Resource,
  object: KubeObject,
  options: WriteOptions,
  headers: Request['headers'],
): Request {
  const { subresource } = options;
  const extent = subresource === undefined ? 'collection' : 'object';
  return {
    ...address('create', resource, targetOf(object.metadata, options), extent, writeQuery(options)),
    headers,
    body: typed(resource, object),
    // Under a generated name, a repeat would make a second object.
    repeatable: Boolean(object.metadata?.name) && subresource === undefined,
  };
}

function targetOf(named: Target | undefined, { subresource }: WriteOptions): Target {
  return { namespace: named?.namespace, name: named?.name, subresource };
}

function writeQuery({ dryRun, fieldValidation }: WriteOptions, more?: Parameters<typeof queryOf>[0]): string {
  return queryOf({ dryRun: dryRun ? 'All' : undefined, fieldValidation, ...more });
}

/** Custom resources are refused without their apiVersion and kind. */
function typed({ apiVersion, kind }: Resource, object: KubeObject): string {
  return JSON.stringify(object.apiVersion && object.kind ? object : { ...object, apiVersion, kind });
}

async function unless404<T>(attempt: () => Promise<T>): Promise<T | undefined> {
  try {
    return await attempt();
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
