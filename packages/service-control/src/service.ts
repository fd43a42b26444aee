import { type CachedObject, trimMetadata } from '@muster/controller-runtime';
import type { Stored } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import { type Labels, sameLabels } from '@muster/labels';
import type { Port } from './ports.ts';

/** The fields of a Service that `repairService` reads. A whole Service from the API server also has this type. */
export interface KnownService extends CachedObject {
  readonly spec?: {
    readonly clusterIP?: string | undefined;
    readonly selector?: Labels | undefined;
    readonly ports?: readonly Port[] | undefined;
  };
}

export function trimService(service: Stored<Service>, labelKeys: readonly string[]): KnownService {
  const metadata = trimMetadata(service.metadata, labelKeys);
  const { clusterIP, selector, ports } = service.spec ?? {};
  // A replica Service's selector equals its labels. Sharing one object saves memory with tens of thousands of Services.
  return {
    metadata,
    spec: { clusterIP, selector: sameLabels(selector, metadata.labels) ? metadata.labels : selector, ports },
  };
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
}

/** A Service that is only a DNS name for the pods that it selects. */
export function headlessService({
  namespace,
  name,
  labels,
  selector = labels,
  ports,
}: HeadlessService): Service {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name, labels },
    spec: { clusterIP: 'None', selector, ports: [...ports] },
  };
}
