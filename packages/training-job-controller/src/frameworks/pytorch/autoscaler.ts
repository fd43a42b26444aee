import type { PyTorchJobSpec } from '@muster/crd-schema';
import { HorizontalPodAutoscalers } from '@muster/kube-client';
import { type Companion, companionSource } from '../../companions/companion.ts';

// The API server puts this in place of an empty list. Saying so ourselves keeps what we want equal to what is stored.
const DEFAULT_METRICS = [
  { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } } },
];

export const autoscaler: Companion<PyTorchJobSpec> = {
  source: companionSource(HorizontalPodAutoscalers, ({ spec }) => {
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
