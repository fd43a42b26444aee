import type { APIResourceList } from '@muster/kubernetes-api/meta/v1';
import type { KubeClient, ObjectRef, Patch, ReadOptions, RequestOptions, WriteOptions } from './client.ts';
import { hasStatus } from './errors.ts';
import { logs } from './logs.ts';
import { pages } from './pages.ts';
import { describe, type PathScope, groupPath, pathTo, queryOf, type PathParts } from './paths.ts';
import type { KubeObject, Resource, Stored } from './resource.ts';
import { malformedResponse, parseObject } from './transport/responses.ts';
import type { Request, Requester } from './transport/requester.ts';
import { watch } from './watch.ts';

const JSON_BODY = { 'content-type': 'application/json' };
const METADATA_RESPONSE = {
  ...JSON_BODY,
  accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json',
};
/** It names no other type to fall back on, so an API server that cannot leave the rest out refuses the request. */
const METADATA_ONLY = { accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1' };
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
    if (!object.metadata) throw malformedResponse(request.what, 'is not a Kubernetes object');
    return object as Stored<T>;
  }

  return {
    get: <T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, options?: ReadOptions) =>
      unless404(async () => {
        const request = { ...requestLine('get', resource, ref, 'object'), idempotent: true };
        if (!options?.metadataOnly) return fetchObject<T>(request, options);
        const partial = await fetchObject<T>({ ...request, headers: METADATA_ONLY }, options);
        return { ...partial, apiVersion: resource.apiVersion, kind: resource.kind };
      }),

    pages: (resource, options = {}) => pages(requester, resource, options, compress),

    async list(resource, options = {}) {
      const all = [];
      for await (const { items } of pages(requester, resource, options, compress)) all.push(items);
      return all.flat();
    },

    watch: (resource, options) => watch(requester, resource, options),

    logs: (ref, options = {}) => logs(requester, ref, options),

    create: async (resource, object, options = {}) =>
      fetchObject(createRequest(resource, object, options, JSON_BODY), options),

    submit: async (resource, object, options = {}) =>
      (await fetchObject(createRequest(resource, object, options, METADATA_RESPONSE), options)).metadata,

    async replace(resource, object, options = {}) {
      const line = requestLine(
        'replace',
        resource,
        pathPartsOf(object.metadata, options),
        'object',
        writeQuery(options),
      );
      return fetchObject(
        { ...line, headers: JSON_BODY, body: serializeWithKind(resource, object), idempotent: true },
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
          ...requestLine('patch', resource, pathPartsOf(ref, options), 'object', query),
          headers: { 'content-type': PATCH_TYPES[patch.type] },
          body: applying ? serializeWithKind(resource, patch.body as KubeObject) : JSON.stringify(patch.body),
          // A JSON patch may append to a list, and a repeat would append again.
          idempotent: patch.type !== 'json',
        },
        options,
      );
    },

    async delete(resource, ref, options = {}) {
      const { uid, propagationPolicy, gracePeriodSeconds } = options;
      const preconditions = uid === undefined ? undefined : { uid };
      const request = {
        ...requestLine('delete', resource, ref, 'object'),
        headers: METADATA_RESPONSE,
        body: JSON.stringify({ preconditions, propagationPolicy, gracePeriodSeconds }),
        // Without a uid, a repeat could delete a new object that has taken the same name.
        idempotent: uid !== undefined,
      };
      return (await unless404(() => requester.fetch(request, options))) === undefined ? 'gone' : 'deleted';
    },

    async serves(resource, options) {
      const what = `discover ${resource.apiVersion}`;
      const path = groupPath(resource);
      const request = { what, method: 'GET', resource: 'discovery', path, idempotent: true } as const;
      const text = await unless404(() => requester.fetch(request, options));
      if (text === undefined) return false;
      const { kind, resources } = parseObject(what, text) as Partial<APIResourceList>;
      if (kind !== 'APIResourceList') throw malformedResponse(what, 'is not a list of resources');
      return (resources ?? []).some(({ name }) => name === resource.plural);
    },
  };
}

function requestLine(
  verb: keyof typeof METHODS,
  resource: Resource,
  parts: PathParts,
  scope: PathScope,
  query = '',
): Pick<Request, 'what' | 'method' | 'resource' | 'path'> {
  const what = describe(verb, resource, parts);
  const path = pathTo(what, resource, parts, scope) + query;
  return { what, method: METHODS[verb], resource: resource.plural, path };
}

function createRequest(
  resource: Resource,
  object: KubeObject,
  options: WriteOptions,
  headers: Request['headers'],
): Request {
  const { subresource } = options;
  const scope = subresource === undefined ? 'collection' : 'object';
  return {
    ...requestLine('create', resource, pathPartsOf(object.metadata, options), scope, writeQuery(options)),
    headers,
    body: serializeWithKind(resource, object),
    // Under a generated name, a repeat would make a second object.
    idempotent: Boolean(object.metadata?.name) && subresource === undefined,
  };
}

function pathPartsOf(named: PathParts | undefined, { subresource }: WriteOptions): PathParts {
  return { namespace: named?.namespace, name: named?.name, subresource };
}

function writeQuery({ dryRun, fieldValidation }: WriteOptions, more?: Parameters<typeof queryOf>[0]): string {
  return queryOf({ dryRun: dryRun ? 'All' : undefined, fieldValidation, ...more });
}

/** Custom resources are refused without their apiVersion and kind. */
function serializeWithKind({ apiVersion, kind }: Resource, object: KubeObject): string {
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
