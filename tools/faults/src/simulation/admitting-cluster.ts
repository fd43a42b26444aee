import { applyPatch, createMergePatch, type LocalPatch } from '@muster/controller-runtime';
import { MemoryCluster } from '@muster/controller-runtime/sandbox';
import type { KubeObject, ObjectRef, Patch, Resource, Stored, WriteOptions } from '@muster/kube-client';
import { Pods } from '@muster/kube-client';

type Rewrite = (object: KubeObject, old?: KubeObject) => KubeObject;

/** The in-memory cluster, with what a mutating webhook and a scheduler need of it. */
export class AdmittingCluster extends MemoryCluster {
  #rewrite: Rewrite | undefined;

  /** Passes the object of the one write that `send` makes through `rewrite`. */
  rewriting<T>(rewrite: Rewrite, send: () => T): T {
    this.#rewrite = rewrite;
    try {
      return send();
    } finally {
      this.#rewrite = undefined;
    }
  }

  override create<T extends KubeObject>(resource: Resource<T>, given: T): Stored<T> {
    if (resource.kind === 'Binding') return this.#bind(given) as Stored<T>;
    return super.create(resource, (this.#takeRewrite()?.(given) as T | undefined) ?? given);
  }

  override patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    patch: Patch,
    options?: WriteOptions,
  ): Stored<T> {
    const [rewrite, old] = [this.#takeRewrite(), this.get(resource, ref)];
    const wanted =
      rewrite &&
      old &&
      patch.type !== 'apply' &&
      (applyPatch(old, patch as LocalPatch) as Stored<KubeObject>);
    // Preconditions are checked before any webhook is called.
    const isCurrent = ({ metadata }: Stored<KubeObject>): boolean =>
      metadata.uid === old?.metadata.uid && metadata.resourceVersion === old.metadata.resourceVersion;
    if (!rewrite || !wanted || !isCurrent(wanted)) return super.patch(resource, ref, patch, options);
    const body = createMergePatch({ ...old }, { ...rewrite(wanted, old) }) ?? {};
    return super.patch(resource, ref, { type: 'merge', body }, options);
  }

  /** A listener may write while this write is being stored, and its write is not the one to rewrite. */
  #takeRewrite(): Rewrite | undefined {
    const rewrite = this.#rewrite;
    this.#rewrite = undefined;
    return rewrite;
  }

  #bind({ metadata = {}, target }: KubeObject & { target?: { name: string } }): Stored<KubeObject> {
    const { namespace, name = '', uid } = metadata;
    const ref = { namespace, name };
    this.patch(Pods, ref, { type: 'merge', body: { metadata: { uid }, spec: { nodeName: target?.name } } });
    return this.patch(
      Pods,
      ref,
      { type: 'merge', body: { status: { conditions: null } } },
      { subresource: 'status' },
    );
  }
}
