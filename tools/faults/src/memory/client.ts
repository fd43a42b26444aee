import {
  ApiError,
  type KubeClient,
  type KubeObject,
  type ListOptions,
  type Page,
  type RequestOptions,
  type Resource,
  type Stored,
} from '@muster/kube-client';
import type { ApiServer } from './api-server.ts';
import { selects } from './selector.ts';

export interface Call {
  readonly verb: 'get' | 'list' | 'watch' | 'create' | 'replace' | 'patch' | 'delete';
  readonly plural: string;
  readonly name?: string | undefined;
  readonly options?: RequestOptions | undefined;
}

/** What lies between a client and the server. */
export interface Link {
  send<T>(call: Call, serve: () => T | Promise<T>): Promise<T>;
  readonly watch: KubeClient['watch'];
}

function unsupported(what: string): never {
  throw new ApiError(400, 'BadRequest', `the in-memory API server offers no ${what} here`);
}

/** Takes no time and never fails. Its users follow the history, so they need no watch. */
const DIRECT: Link = { send: async (_call, serve) => serve(), watch: () => unsupported('watch') };

export function memoryClient(api: ApiServer, user: string, link: Link = DIRECT): KubeClient {
  const { history } = api;
  const write = <T extends KubeObject>(call: Call, serve: () => Stored<KubeObject>): Promise<Stored<T>> =>
    link.send(call, serve) as Promise<Stored<T>>;
  const page = <T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): Promise<Page<T>> =>
    link.send({ verb: 'list', plural: resource.plural, options }, () => ({
      items: history.all(resource).filter(selects(options)),
      resourceVersion: String(history.revision),
    }));
  const create: KubeClient['create'] = (resource, object, options) =>
    write({ verb: 'create', plural: resource.plural, name: object.metadata?.name, options }, () =>
      api.create(resource, object),
    );

  return {
    server: 'memory',
    get: (resource, { namespace, name }, options) =>
      link.send({ verb: 'get', plural: resource.plural, name, options }, () =>
        history.get(resource, namespace, name),
      ),
    async *pages(resource, options) {
      yield await page(resource, options);
    },
    list: async (resource, options) => [...(await page(resource, options)).items],
    watch: link.watch,
    create,
    submit: async (resource, object, options) => (await create(resource, object, options)).metadata,
    replace: (resource, object, options) =>
      write({ verb: 'replace', plural: resource.plural, name: object.metadata?.name, options }, () =>
        api.replace(resource, object),
      ),
    patch: (resource, ref, patch, options) =>
      write({ verb: 'patch', plural: resource.plural, name: ref.name, options }, () =>
        api.patch(resource, ref, patch, options?.subresource),
      ),
    delete: (resource, ref, options = {}) =>
      link.send({ verb: 'delete', plural: resource.plural, name: ref.name, options }, () =>
        api.delete(resource, ref, options, user),
      ),
    logs: () => unsupported('logs'),
    serves: async () => true,
    close: () => undefined,
  };
}
