// Several controllers may be given for one resource, each for another version of it, of which a cluster serves one.

import type { KubeClient, Resource } from '@muster/kube-client';
import { qualifiedName } from '../cache/resource-name.ts';
import { type Clock, sleep } from '../clock.ts';
import type { Logger } from '../logger.ts';
import type { Controller } from '../reconcile/controller.ts';

const RETRY_MS = 5000;

/** Those of `all` that reconcile the same resource as `controller`, at another version. */
export function forOtherVersions(controller: Controller, all: readonly Controller[]): Controller[] {
  const { resource } = controller.owners;
  return all.filter(
    ({ owners: { resource: other } }) =>
      qualifiedName(other) === qualifiedName(resource) && other.apiVersion !== resource.apiVersion,
  );
}

export interface ConflictOptions {
  readonly client: Pick<KubeClient, 'serves'>;
  readonly clock: Clock;
  readonly log: Logger;
}

/** Resolves once discovery shows none of the controller's `conflictingVersions`, or on abort. */
export async function untilOnlyVersion(
  { name, owners, conflictingVersions = [] }: Controller,
  { client, clock, log }: ConflictOptions,
  signal: AbortSignal,
): Promise<void> {
  let reported: Resource | undefined;
  while (!signal.aborted) {
    // The informers report an API server that cannot be reached.
    const answers = await Promise.all(
      conflictingVersions.map((each) => client.serves(each, { signal }).catch(() => undefined)),
    );
    if (answers.every((isServed) => isServed === false)) return;
    const conflict = conflictingVersions[answers.indexOf(true)];
    if (conflict && conflict !== reported)
      log.error({ controller: name }, describe(owners.resource, conflict));
    reported = conflict ?? reported;
    await sleep(clock, RETRY_MS, signal);
  }
}

function describe(own: Resource, other: Resource): string {
  return (
    `No ${own.kind} is run, because the cluster serves both ${own.apiVersion} and ${other.apiVersion}. They are run ` +
    `differently, and an object does not say which it was written for. Serve only one in the CRD ${qualifiedName(own)}`
  );
}
