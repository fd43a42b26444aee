import { release, type Work } from '@muster/controller-runtime';
import { Services } from '@muster/kube-client';
import { claim } from '@muster/labels';
import { deleteServices, portsOf } from '@muster/service-control';
import { keepSharedService } from './policies/service-per-job.ts';
import type { Scene } from './scene.ts';
import { planUnlessSettled } from './settled-services.ts';

export function keepServices(scene: Scene): Work {
  const { framework, job, observed, sources, limit } = scene;
  if (!framework.kind.hasServices) return {};
  if (job.policy.services === 'per-job') return keepSharedService(scene);
  const { mainContainer, port } = framework.kind;
  return planUnlessSettled({
    owner: job,
    selector: job.selector,
    groups: job.groups.map((group) => ({
      ...group,
      ports: portsOf(group.template.spec, mainContainer, port.name),
    })),
    candidates: observed.children(sources.services),
    find: (name) => observed.find(sources.services, name),
    limit,
  });
}

export function removeServices({ framework, job, observed, sources, limit }: Scene): Work {
  if (!framework.kind.hasServices) return {};
  const claims = claim(observed.children(sources.services), {
    owner: job,
    selector: job.selector,
    mayAdopt: () => false,
  });
  const releases = claims.release.map((service) => release(Services, service, job));
  return { actions: [...releases, ...deleteServices(claims.owned)].slice(0, limit) };
}
