import type { JobStatus } from '@muster/crd-schema';
import type { KubeClient, KubeObject, Resource, Stored } from '@muster/kube-client';

/** One resource in one namespace, kept up to date by a watch, since listing for every comparison would take most of the run's time. */
export class WatchCache {
  readonly resource: Resource;
  readonly #objects = new Map<string, Stored<KubeObject>>();
  #failure: unknown;

  constructor(resource: Resource) {
    this.resource = resource;
  }

  async start(client: KubeClient, namespace: string, signal: AbortSignal): Promise<void> {
    let resourceVersion = '';
    for await (const page of client.pages(this.resource, { namespace })) {
      resourceVersion = page.resourceVersion;
      for (const object of page.items) this.#objects.set(object.metadata.uid, object);
    }
    const follow = async () => {
      while (!signal.aborted) {
        for await (const event of client.watch(this.resource, {
          namespace,
          resourceVersion,
          signal,
          timeoutSeconds: 3600,
        })) {
          resourceVersion =
            event.type === 'BOOKMARK' ? event.resourceVersion : event.object.metadata.resourceVersion;
          if (event.type === 'DELETED') this.#objects.delete(event.object.metadata.uid);
          else if (event.type !== 'BOOKMARK') this.#objects.set(event.object.metadata.uid, event.object);
        }
      }
    };
    follow().catch((error: unknown) => (this.#failure = error));
  }

  /** Whether it holds exactly what the API server does. On a busy machine a watch can lag by many seconds. */
  async isCurrent(client: KubeClient, namespace: string): Promise<boolean> {
    const held = new Set(this.objects().map(versionOf));
    const stored = await client.list(this.resource, { namespace });
    return stored.length === held.size && stored.every((object) => held.has(versionOf(object)));
  }

  objects(): Stored<KubeObject>[] {
    if (this.#failure)
      throw new Error(`The watch of ${this.resource.plural} broke`, { cause: this.#failure });
    return [...this.#objects.values()];
  }
}

/** The Go operator may keep writing the time to a queued job for ever, so such a job is compared by its content. */
function versionOf({ metadata, status }: Stored<KubeObject> & { status?: JobStatus }): string {
  if (!status?.lastReconcileTime) return metadata.resourceVersion;
  return JSON.stringify([metadata.uid, metadata.generation, { ...status, lastReconcileTime: undefined }]);
}
