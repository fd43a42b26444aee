import type { PyTorchJobSpec } from '@muster/crd-schema';
import { HorizontalPodAutoscalers } from '@muster/kube-client';
import { childResourceSource } from '../../child-resources/source.ts';
import type { ChildResource } from '../../framework.ts';

// The API server stores this in place of an empty list. If we asked for the empty list, every reconcile would patch it.
const DEFAULT_METRICS = [
  { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } } },
];

export const autoscaler: ChildResource<PyTorchJobSpec> = {
  source: childResourceSource(HorizontalPodAutoscalers, ({ spec }) => {
    const { scaleTargetRef, minReplicas, maxReplicas, metrics } = spec ?? {};
    return { content: { spec: { scaleTargetRef, minReplicas, maxReplicas, metrics } } };
  }),
  lifetime: 'run',
  name: (job) => (job.spec.elasticPolicy ? job.name : undefined),
  wanted({ apiVersion, kind, name, spec: { elasticPolicy } }) {
    if (!elasticPolicy?.metrics) return undefined;
    const { minReplicas, maxReplicas } = elasticPolicy;
    const metrics = elasticPolicy.metrics.length > 0 ? elasticPolicy.metrics : DEFAULT_METRICS;
    return {
      content: { spec: { scaleTargetRef: { apiVersion, kind, name }, minReplicas, maxReplicas, metrics } },
    };
  },
};
