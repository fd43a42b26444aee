import type { ReplicaGroup } from '@muster/crd-schema';
import { podRequests } from '../gang/pod-requests.ts';

/**
 * Kubernetes does not say which extended resources are accelerators, and many are not: network adapters, and amounts of
 * GPU memory. So they are known by their names, such as `nvidia.com/gpu`, `google.com/tpu` and `huawei.com/Ascend910`.
 */
const ACCELERATOR =
  /\/([gtn]pu(\.shared)?|mig-.+|neuron(core|device)?|gaudi|Ascend\d+[A-Z]?)$|^gpu\.intel\.com\/(i915|xe)$/;

/** The accelerators that these replicas ask for, by the name of their resource. */
export function acceleratorsOf(
  groups: readonly Pick<ReplicaGroup, 'template' | 'replicas'>[],
): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { template, replicas } of groups) {
    for (const [name, { nanos }] of podRequests(template.spec)) {
      // The API server refuses a pod that asks for a fraction of an extended resource.
      const count = Number(nanos / 1_000_000_000n) * replicas;
      if (count > 0 && Number.isSafeInteger(count) && ACCELERATOR.test(name))
        counts[name] = (counts[name] ?? 0) + count;
    }
  }
  return counts;
}

/** Their number, whatever their kinds. */
export function countAccelerators(groups: Parameters<typeof acceleratorsOf>[0]): number {
  return Object.values(acceleratorsOf(groups)).reduce((sum, count) => sum + count, 0);
}
