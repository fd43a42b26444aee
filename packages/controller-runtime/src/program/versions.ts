import { qualifiedName } from '../cache/resource-name.ts';
import type { Controller } from '../reconcile/controller.ts';

/** Those of `all` that reconcile the same resource as `controller`, at another version. A cluster may serve only one. */
export function forOtherVersions(controller: Controller, all: readonly Controller[]): Controller[] {
  const { resource } = controller.owners;
  return all.filter(
    ({ owners: { resource: other } }) =>
      qualifiedName(other) === qualifiedName(resource) && other.apiVersion !== resource.apiVersion,
  );
}
