import { combine, release, type Work } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { removeCompanions } from '../companions/plan-companions.ts';
import { deletePods } from '../pods/plan-pods.ts';
import type { Scene } from '../scene.ts';
import { removeServices } from '../services.ts';

/** Removes what a job that is not running should not have. Any policy that is not known deletes no pod. */
export function tearDown(scene: Scene, policy: string | undefined): Required<Work> {
  const { job, pods, limit } = scene;
  if (policy !== 'All' && policy !== 'Running') return combine(removeCompanions(scene));

  const doomed = pods.owned.filter(
    ({ phase }) => policy === 'All' || phase === 'Pending' || phase === 'Running',
  );
  return combine(
    { actions: pods.release.slice(0, limit).map((pod) => release(Pods, pod, job)) },
    { actions: deletePods(doomed, limit) },
    removeServices(scene),
    removeCompanions(scene),
  );
}
