import { ApiError, ConfigError, hasStatus, type KubeClient, type Resource } from '@muster/kube-client';
import { type Clock, sleep } from '../clock.ts';
import type { Logger } from '../logger.ts';
import type { Controller } from '../reconcile/controller.ts';
import { forOtherVersions } from './versions.ts';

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

const resourcesOf = ({ owners, watches }: Controller): Resource[] =>
  [owners, ...watches].filter(({ onDemand }) => !onDemand).map(({ resource }) => resource);

/**
 * The resources of these controllers that the cluster does not serve. It waits for an API server that cannot be reached,
 * and throws `ConfigError` if every controller lacks a resource.
 */
export async function discoverMissing(
  controllers: readonly Controller[],
  options: DiscoveryOptions,
): Promise<ReadonlySet<Resource>> {
  const missing = await missingAmong([...new Set(controllers.flatMap(resourcesOf))], options);
  const lacks = (controller: Controller): Resource[] =>
    resourcesOf(controller).filter((resource) => missing.has(resource));
  const isSkipped = ({ owners }: Controller): boolean => missing.has(owners.resource);
  // Of the controllers for one resource's versions, only the one that is served matters, or else the first.
  const relevant = controllers.filter(
    (each, index) =>
      !isSkipped(each) ||
      forOtherVersions(each, controllers).every(
        (other) => isSkipped(other) && controllers.indexOf(other) > index,
      ),
  );
  const describeLack = (controller: Controller, resource: Resource): string => {
    const others = isSkipped(controller) ? forOtherVersions(controller, controllers) : [];
    const versions = [resource, ...others.map(({ owners }) => owners.resource)].map(
      ({ apiVersion }) => apiVersion,
    );
    return `${resource.kind} (${versions.join(' or ')})`;
  };

  if (relevant.every((controller) => lacks(controller).length > 0)) {
    const [needed] = relevant
      .filter((each) => !(each.optional && isSkipped(each)))
      .flatMap((each) => lacks(each).map((resource) => describeLack(each, resource)));
    const kinds = relevant.map(({ owners }) => owners.resource.kind).join(', ');
    throw new ConfigError(
      needed
        ? `the cluster does not serve ${needed}; install its CRD first`
        : `the cluster serves none of ${kinds}; install the CRDs with: kubectl muster crds | kubectl apply -f -`,
    );
  }
  for (const controller of relevant) {
    const [resource] = lacks(controller);
    if (!resource) continue;
    options.log.warn(
      { controller: controller.name, kind: resource.kind },
      isSkipped(controller)
        ? `Skipping ${describeLack(controller, resource)}, which the cluster does not serve, until its CRD is installed`
        : `${controller.name} needs ${describeLack(controller, resource)}, which the cluster does not serve; install its CRD`,
    );
  }
  return missing;
}

/** Retries until the API server answers. Resolves to an empty set on abort. */
async function missingAmong(
  resources: readonly Resource[],
  options: DiscoveryOptions,
): Promise<ReadonlySet<Resource>> {
  const { client, clock, log, signal, onProblem } = options;
  let reported: string | undefined;
  let forbidden = 0;

  for (let pauseMs = 200; !signal.aborted; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
    try {
      return await askOnce(resources, options);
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
  return new Set();
}

/** An aggregated API that is down answers 5xx for its own group only. It counts as served, and its informer retries. */
async function askOnce(
  resources: readonly Resource[],
  { client, signal }: DiscoveryOptions,
): Promise<ReadonlySet<Resource>> {
  const missing = new Set<Resource>();
  const serverErrors: ApiError[] = [];
  for (const resource of resources) {
    try {
      if (!(await client.serves(resource, { signal }))) missing.add(resource);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status < 500) throw error;
      serverErrors.push(error);
    }
  }
  const [first] = serverErrors;
  if (first && serverErrors.length === resources.length) throw first;
  return missing;
}
