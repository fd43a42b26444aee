import { ConfigError, hasStatus, type KubeClient, type Resource } from '@muster/kube-client';
import { type Clock, sleep } from '../clock.ts';
import type { Logger } from '../logger.ts';
import type { Controller } from '../reconcile/controller.ts';

export interface DiscoveryOptions {
  readonly client: KubeClient;
  readonly clock: Clock;
  readonly log: Logger;
  readonly signal: AbortSignal;
  /** Called with the reason why the cluster could not be asked, before each new try. */
  readonly onProblem: (problem: string) => void;
}

const MAX_PAUSE_MS = 5000;
/** Every user may read discovery, but an API server that is starting forbids all until it has loaded its roles. */
const FORBIDDEN_TRIES = 8;

const describe = ({ kind, apiVersion }: Resource): string => `${kind} (${apiVersion})`;

/** The controllers whose resources the cluster serves. It waits for an API server that cannot be reached. */
export async function discover(
  controllers: readonly Controller[],
  options: DiscoveryOptions,
): Promise<Controller[]> {
  const served = await servedResources(controllers, options);
  if (!served) return [];

  const usable: Controller[] = [];
  for (const controller of controllers) {
    const { owners, watches, optional } = controller;
    if (optional && !served.has(owners.resource)) continue;
    const missing = [owners, ...watches].find(({ resource, onDemand }) => !onDemand && !served.has(resource));
    if (missing)
      throw new ConfigError(
        `the cluster does not serve ${describe(missing.resource)}; install its CRD first`,
      );
    usable.push(controller);
  }

  const skipped = controllers.filter((each) => !usable.includes(each)).map(({ owners }) => owners.resource);
  if (usable.length === 0) {
    const kinds = skipped.map(({ kind }) => kind).join(', ');
    throw new ConfigError(
      `the cluster serves none of ${kinds}; install the CRDs with: kubectl muster crds | kubectl apply -f -`,
    );
  }
  for (const resource of skipped) {
    options.log.warn(
      { kind: resource.kind },
      `Skipping ${describe(resource)}, which the cluster does not serve; restart after installing its CRD`,
    );
  }
  return usable;
}

async function servedResources(
  controllers: readonly Controller[],
  options: DiscoveryOptions,
): Promise<Set<Resource> | undefined> {
  const { client, clock, log, signal, onProblem } = options;
  const resources = new Set(
    controllers.flatMap(({ owners, watches }) => [owners, ...watches].map(({ resource }) => resource)),
  );
  const served = new Set<Resource>();
  let reported: string | undefined;
  let forbidden = 0;

  for (let pauseMs = 200; !signal.aborted; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
    try {
      for (const resource of resources) if (await client.serves(resource, { signal })) served.add(resource);
      return served;
    } catch (error) {
      if (signal.aborted) break;
      if (error instanceof ConfigError) throw error;
      forbidden = hasStatus(error, 403) ? forbidden + 1 : 0;
      if (hasStatus(error, 401) || forbidden === FORBIDDEN_TRIES) {
        throw new ConfigError(
          `${client.server} refused our credentials; check the kubeconfig's user: ${(error as Error).message}`,
        );
      }
      const problem = `cannot reach the API server at ${client.server}: ${(error as Error).message}`;
      if (problem !== reported) log.warn({}, `${problem}; retrying`);
      onProblem((reported = problem));
      await sleep(clock, pauseMs, signal);
    }
  }
  return undefined;
}
