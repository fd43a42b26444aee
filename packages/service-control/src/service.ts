import { type CachedObject, trimMetadata } from '@muster/controller-runtime';
import type { Stored } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import { type Labels, sameLabels } from '@muster/labels';
import type { Port } from './ports.ts';

/**
 * On a Service whose `publishNotReadyAddresses` was set by `headlessService`. Users and admission policies set that field
 * too, so `repairService` clears it only where this annotation shows that it is ours.
 */
export const PUBLISH_ANNOTATION = 'muster/publishes-not-ready-addresses';

/** The fields of a Service that `repairService` reads. A whole Service from the API server also has this type. */
export interface KnownService extends CachedObject {
  readonly metadata: CachedObject['metadata'] & { readonly annotations?: Labels | undefined };
  readonly spec?: {
    readonly clusterIP?: string | undefined;
    readonly selector?: Labels | undefined;
    readonly ports?: readonly Port[] | undefined;
    readonly publishNotReadyAddresses?: boolean | undefined;
  };
}

export function trimService(service: Stored<Service>, labelKeys: readonly string[]): KnownService {
  const metadata = trimMetadata(service.metadata, labelKeys);
  const { clusterIP, selector, ports, publishNotReadyAddresses } = service.spec ?? {};
  // A replica Service's selector equals its labels. Sharing one object saves memory with tens of thousands of Services.
  return {
    metadata: isMarked(service) ? { ...metadata, annotations: MARK } : metadata,
    spec: {
      clusterIP,
      selector: sameLabels(selector, metadata.labels) ? metadata.labels : selector,
      ports,
      ...(publishNotReadyAddresses && { publishNotReadyAddresses }),
    },
  };
}

const MARK: Labels = { [PUBLISH_ANNOTATION]: 'true' };

const isMarked = ({ metadata }: Pick<KnownService, 'metadata'>): boolean =>
  metadata.annotations?.[PUBLISH_ANNOTATION] !== undefined;

/** Whether `repairService` would leave the Service's `publishNotReadyAddresses` as it is. */
export function publishesAsWanted(service: KnownService, isWanted = false): boolean {
  return isWanted ? service.spec?.publishNotReadyAddresses === true : !isMarked(service);
}

export function isHeadless(service: Pick<KnownService, 'spec'>): boolean {
  return service.spec?.clusterIP === 'None';
}

export interface HeadlessService {
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  /** The labels when left out. */
  readonly selector?: Labels;
  readonly ports: readonly Port[];
  /** Whether a pod keeps its name while it is not ready, as when a container of it restarts. */
  readonly publishNotReadyAddresses?: boolean | undefined;
}

/** A Service that is only a DNS name for the pods that it selects. */
export function headlessService({
  namespace,
  name,
  labels,
  selector = labels,
  ports,
  publishNotReadyAddresses,
}: HeadlessService): Service {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, labels, ...(publishNotReadyAddresses && { annotations: MARK }) },
    spec: {
      clusterIP: 'None',
      selector,
      ports: [...ports],
      ...(publishNotReadyAddresses && { publishNotReadyAddresses }),
    },
  };
}
