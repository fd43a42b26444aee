import { type Action, deleteChildren, type ObservedState, patchChild } from '@muster/controller-runtime';
import type { Service } from '@muster/kubernetes-api/core/v1';
import type { Labels } from '@muster/labels';
import {
  createService,
  headlessService,
  isHeadless,
  type Port,
  repairService,
} from '@muster/service-control';
import { reconcileShuffleChild } from './child.ts';
import { coordinatorNames, headlessName, MANAGED } from './names.ts';
import { combineObjectPlans, type ObjectPlan } from './object-plan.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';
import { type CachedCoordinatorService, services } from './sources.ts';

/**
 * Lists the annotations that came from the spec, so that one removed from the spec can be told from one that others
 * added.
 */
const OWN_ANNOTATIONS = 'muster/annotations';

type WantedService = Service & { readonly metadata: { readonly name: string } };

/** A headless Service for each coordinator, and a NodePort Service if it has node ports. Shuffle servers have none. */
export function reconcileServices(shuffle: ShuffleOwner, observed: ObservedState): ObjectPlan {
  const { sync } = shuffle.spec.coordinator;
  const wanted = coordinatorNames(shuffle).flatMap((app, index) => servicesOf(shuffle, app, index));
  const except = wanted.map(({ metadata }) => metadata.name);
  return combineObjectPlans(
    // Surplus Services are deleted first, because they may hold node ports that the others need.
    { actions: sync ? deleteChildren(shuffle, observed, services, { except }) : [] },
    ...wanted.map((service) =>
      reconcileShuffleChild(shuffle, observed, services, service, {
        // `clusterIP` is immutable, so repairing an adopted Service of the other sort would delete it.
        mayAdopt: (orphan) => isHeadless(orphan) === isHeadless(service),
        create: createService,
        update: sync && repair,
      }),
    ),
  );
}

function servicesOf(
  { namespace, spec: { coordinator } }: ShuffleOwner,
  app: string,
  index: number,
): WantedService[] {
  const { rpcPort, httpPort, rpcNodePort = [], httpNodePort = [] } = coordinator;
  const rpc: Port = { name: 'rpc', protocol: 'TCP', port: 19997, targetPort: rpcPort };
  const http: Port = { name: 'http', protocol: 'TCP', port: 19996, targetPort: httpPort };
  const metadata = (name: string, annotations: Labels[] = []) => ({
    namespace,
    name,
    labels: MANAGED,
    annotations: withList(annotations[index]),
  });

  const headless = metadata(headlessName(app), coordinator.headlessServiceAnnotations);
  const internal = {
    ...headlessService({ ...headless, selector: { app }, ports: [rpc, http] }),
    metadata: headless,
  };
  if (rpcNodePort.length === 0) return [internal];
  // A node port of 0 lets Kubernetes choose one.
  const ports = [
    { ...rpc, nodePort: rpcNodePort[index] || undefined },
    { ...http, nodePort: httpNodePort[index] || undefined },
  ];
  const external: WantedService = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: metadata(app, coordinator.nodePortServiceAnnotations),
    spec: { type: 'NodePort', selector: { app }, ports },
  };
  return [internal, external];
}

function withList(annotations: Labels = {}): Labels | undefined {
  const keys = Object.keys(annotations).sort();
  return keys.length > 0 ? { ...annotations, [OWN_ANNOTATIONS]: keys.join(',') } : undefined;
}

function repair(live: CachedCoordinatorService, wanted: WantedService): Action | undefined {
  const basic = repairService(live, wanted);
  if (basic?.verb === 'delete') return basic;

  const { annotations = {} } = wanted.metadata;
  const { type = 'ClusterIP', ports } = wanted.spec ?? {};
  const ours = [
    OWN_ANNOTATIONS,
    ...(live.annotations[OWN_ANNOTATIONS]?.split(',') ?? []),
    ...Object.keys(annotations),
  ];
  const changed = ours.filter((key) => live.annotations[key] !== annotations[key]);
  if (!basic && changed.length === 0 && live.type === type) return undefined;
  const body = {
    metadata: { annotations: Object.fromEntries(changed.map((key) => [key, annotations[key] ?? null])) },
    spec: { ...(live.type !== type && { type, ports }), ...(basic?.body['spec'] as object | undefined) },
  };
  return patchChild(services, live, body);
}
