import type { KubeObject, Resource, Stored, StoredMeta } from './resource.ts';

export interface ObjectRef {
  readonly namespace?: string | undefined;
  readonly name: string;
}

export interface RequestOptions {
  readonly signal?: AbortSignal;
  /** Covers all attempts of the request, but not waiting under `maxInFlight` or `qps`, or for an exec plugin. */
  readonly timeoutMs?: number;
  /** Names a queue for waiting requests. The queues are served round-robin, so a busy one cannot hold up another. */
  readonly lane?: string;
  /** `urgent` is exempt from `maxInFlight` and `qps`. `background` lets other waiting requests go first. */
  readonly priority?: 'urgent' | 'background';
  /**
   * For an `urgent` request that is repeated regularly and must get through, such as the renewal of a Lease. If it
   * takes this long or gets a 429, the client's other requests give way to it. See "Shedding load" in the README.
   */
  readonly shedLoadAfterMs?: number;
  /** Called each time just before the request is sent, after any wait. If it throws, nothing is sent. */
  readonly guard?: () => void;
}

export interface ReadOptions extends RequestOptions {
  /** The API server sends only each object's `metadata`, so that the values of a Secret are never received. */
  readonly metadataOnly?: boolean;
}

export interface WriteOptions extends RequestOptions {
  readonly subresource?: string;
  readonly dryRun?: boolean;
  readonly fieldValidation?: 'Strict' | 'Warn' | 'Ignore';
}

export interface DeleteOptions extends RequestOptions {
  /** A precondition: another object under the same name is refused with 409. */
  readonly uid?: string;
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  readonly gracePeriodSeconds?: number;
}

export interface Selection {
  /** All namespaces when left out. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface Patch {
  readonly type: 'merge' | 'strategic' | 'json' | 'apply';
  readonly body: unknown;
  /** For `apply`: who owns the fields. The user agent's name by default. */
  readonly fieldManager?: string;
  /** For `apply`: take over fields that another manager owns. */
  readonly force?: boolean;
}

export interface Page<T extends KubeObject> {
  readonly items: readonly Stored<T>[];
  /** The same for every page of one list; a watch starts from it. */
  readonly resourceVersion: string;
}

export type WatchEvent<T extends KubeObject> =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED'; readonly object: Stored<T> }
  | { readonly type: 'BOOKMARK'; readonly resourceVersion: string };

export interface ListOptions extends Selection, ReadOptions {
  /** `Infinity` reads the whole list in one request, as one page. */
  readonly pageSize?: number;
  /** Applied to each object as it is read, so that only what it returns is held in memory. */
  readonly trim?: ((object: Stored<KubeObject>) => Stored<KubeObject>) | undefined;
}

export interface WatchOptions extends Selection {
  readonly resourceVersion: string;
  readonly signal?: AbortSignal;
  readonly timeoutSeconds?: number;
  /** Called once the API server has accepted the watch, which may then stay silent for minutes. */
  readonly onOpen?: () => void;
}

export interface LogOptions extends RequestOptions {
  /** Needed when the pod has more than one. */
  readonly container?: string | undefined;
  readonly follow?: boolean | undefined;
  /** The container's run before its last restart. */
  readonly previous?: boolean | undefined;
  readonly sinceSeconds?: number | undefined;
  /** RFC 3339. The API server drops fractions of a second. */
  readonly sinceTime?: string | undefined;
  readonly tailLines?: number | undefined;
  readonly limitBytes?: number | undefined;
  /** Starts each line with its time in RFC 3339 and a space. */
  readonly timestamps?: boolean | undefined;
}

/** An error response rejects with `ApiError`, and a request that got no usable response with `TransportError`. */
export interface KubeClient {
  /** The API server's URL. */
  readonly server: string;
  /** Resolves to `undefined` when there is no such object. */
  get<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    options?: ReadOptions,
  ): Promise<Stored<T> | undefined>;
  /** One consistent snapshot, a page at a time. */
  pages<T extends KubeObject>(resource: Resource<T>, options?: ListOptions): AsyncIterable<Page<T>>;
  list<T extends KubeObject>(resource: Resource<T>, options?: ListOptions): Promise<Stored<T>[]>;
  /** One connection's events. It ends when the API server ends it, and throws an ERROR event as `ApiError`. */
  watch<T extends KubeObject>(resource: Resource<T>, options: WatchOptions): AsyncIterable<WatchEvent<T>>;
  create<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<Stored<T>>;
  /** Like `create`, but the API server sends back only the metadata, which is cheaper for both sides. */
  submit<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<StoredMeta>;
  replace<T extends KubeObject>(resource: Resource<T>, object: T, options?: WriteOptions): Promise<Stored<T>>;
  patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    patch: Patch,
    options?: WriteOptions,
  ): Promise<Stored<T>>;
  delete(resource: Resource, ref: ObjectRef, options?: DeleteOptions): Promise<'deleted' | 'gone'>;
  /** A pod's log, in chunks that may end anywhere. With `follow`, `timeoutMs` applies only until the log opens. */
  logs(ref: ObjectRef, options?: LogOptions): AsyncIterable<Uint8Array>;
  /** Whether the cluster serves this kind at this version. */
  serves(resource: Resource, options?: RequestOptions): Promise<boolean>;
  /** Closes every connection. Requests in progress reject. */
  close(): void;
}
