import { type Action, type Observed, targetOf, warning } from '@muster/controller-runtime';
import { controllerReference, type Labels } from '@muster/labels';
import {
  createService,
  deleteServices,
  headlessService,
  isHeadless,
  patchService,
  type Port,
  repairService,
} from '@muster/service-control';
import type { Service } from '@muster/kubernetes-api/core/v1';
import { after, claimChild, surplusOf } from './child.ts';
import { coordinatorNames, headlessName, MANAGED } from './names.ts';
import { gather, type Shuffle, type Upkeep } from './shuffle.ts';
import { type CachedCoordinatorService, services } from './sources.ts';

/** Lists the annotations that came from the spec, to tell one that has left it from someone else's. */
const OWN_ANNOTATIONS = 'muster/annotations';

type WantedService = Service & { readonly metadata: { readonly name: string } };

/** A headless Service for each coordinator, and a NodePort one if it has node ports. Servers have none. */
export function keepServices(shuffle: Shuffle, observed: Observed): Upkeep {
  const { sync } = shuffle.spec.coordinator;
  const wanted = coordinatorNames(shuffle).flatMap((app, index) => servicesOf(shuffle, app, index));
  const surplus = surplusOf(
    shuffle,
    observed,
    services,
    wanted.map(({ metadata }) => metadata.name),
  );
  return gather(
    // First, because they may hold node ports that the others need.
    { actions: sync ? deleteServices(surplus) : [] },
    ...wanted.map((service) => {
      // Adopting a Service of the other sort would lead to its deletion.
      const claim = claimChild(
        shuffle,
        observed,
        services,
        service.metadata.name,
        (orphan) => isHeadless(orphan) === isHeadless(service),
      );
      return after(
        claim,
        claim.isAbsent && createService(service, controllerReference(shuffle)),
        sync && claim.owned && repair(claim.owned, service),
      );
    }),
  );
}

function servicesOf(
  { namespace, spec: { coordinator } }: Shuffle,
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
  // With 0, Kubernetes chooses.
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
  const onFailure = [warning('FailedUpdateService', `Could not update Service ${live.metadata.name}`)];
  return { ...patchService(targetOf(live), body), onFailure };
}
