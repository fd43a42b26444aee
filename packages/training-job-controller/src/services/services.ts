import { type ChildPlan, release } from '@muster/controller-runtime';
import { Services } from '@muster/kube-client';
import { claim } from '@muster/labels';
import { deleteServices, planReplicaServices, portsOf } from '@muster/service-control';
import type { ReconcileContext } from '../engine.ts';
import { publishesNotReadyAddresses } from './not-ready-addresses.ts';
import { reconcileSharedService } from './shared-service.ts';
import { areServicesUpToDate } from './up-to-date.ts';

export function reconcileServices(context: ReconcileContext): ChildPlan {
  const { framework, job, observed, sources, writeLimit } = context;
  if (!framework.kind.hasServices) return {};
  if (job.policy.services === 'per-job') return reconcileSharedService(context);

  const { mainContainer, port } = framework.kind;
  const wanted = {
    owner: job,
    selector: job.selector,
    groups: job.groups.map((group) => ({
      ...group,
      ports: portsOf(group.template.spec, mainContainer, port.name),
      publishNotReadyAddresses: publishesNotReadyAddresses(context, group.type),
    })),
    candidates: observed.children(sources.services),
  };
  if (areServicesUpToDate(wanted)) return {};
  return planReplicaServices({
    ...wanted,
    find: (name) => observed.find(sources.services, name),
    limit: writeLimit,
  });
}

export function deleteJobServices({
  framework,
  job,
  observed,
  sources,
  writeLimit,
}: ReconcileContext): ChildPlan {
  if (!framework.kind.hasServices) return {};
  const claims = claim(observed.children(sources.services), {
    owner: job,
    selector: job.selector,
    mayAdopt: () => false,
  });
  const releases = claims.release.map((service) => release(Services, service, job));
  return { actions: [...releases, ...deleteServices(claims.owned)].slice(0, writeLimit) };
}
