import { type Action, deleteChildren, type ObservedState } from '@muster/controller-runtime';
import { canonicalize, MAX_SERVERS, SERVER_LABEL } from '@muster/crd-schema';
import type { HorizontalPodAutoscalerSpec, HPAScalingRules } from '@muster/kubernetes-api/autoscaling/v2';
import { reconcileShuffleChild, strategicPatch } from './child.ts';
import { serverSetName } from './names.ts';
import type { ObjectPlan } from './object-plan.ts';
import { hasAutoscaler } from './server-set.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';
import { autoscalers, type CachedAutoscaler } from './sources.ts';
import { digest, WRITTEN_ANNOTATION } from './template-change.ts';

type Spec = Partial<HorizontalPodAutoscalerSpec>;
type Rules = HPAScalingRules & { readonly tolerance?: string | number };

// The defaults that the API server fills in.
const METRICS = [
  { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } } },
];
const DOUBLING = { type: 'Percent', value: 100, periodSeconds: 15 };
const SCALE_UP = {
  stabilizationWindowSeconds: 0,
  policies: [{ type: 'Pods', value: 4, periodSeconds: 15 }, DOUBLING],
};
const SCALE_DOWN = { policies: [DOUBLING] };

export function reconcileAutoscaler(shuffle: ShuffleOwner, observed: ObservedState): ObjectPlan {
  if (!hasAutoscaler(shuffle)) return { actions: deleteChildren(shuffle, observed, autoscalers) };
  const name = serverSetName(shuffle);
  const spec: Spec = {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name },
    ...shuffle.spec.shuffleServer.autoscaler?.hpaSpec,
  };
  const isWithinLimit = (spec.minReplicas ?? 1) <= MAX_SERVERS;
  const metadata = { name, labels: { [SERVER_LABEL]: 'true' } };
  return reconcileShuffleChild(
    shuffle,
    observed,
    autoscalers,
    { metadata, spec },
    {
      mayCreate: isWithinLimit,
      update: isWithinLimit && ((live) => update(live, spec)),
    },
  );
}

function update(live: CachedAutoscaler, spec: Spec): Action | undefined {
  const written = digest([canonicalSpec(spec), tolerancesOf(spec)]);
  // An API server without the HPAConfigurableTolerance feature drops `tolerance`. If we have sent this spec and no
  // tolerance was stored, sending it again would not help.
  const hasTolerances =
    tolerancesOf(live.spec) === tolerancesOf(spec) ||
    (live.written === written && tolerancesOf(live.spec) === tolerancesOf({}));
  if (canonicalSpec(live.spec) === canonicalSpec(spec) && hasTolerances) return undefined;
  return strategicPatch(autoscalers, live, {
    metadata: { annotations: { [WRITTEN_ANNOTATION]: written } },
    spec: { $patch: 'replace', ...spec },
  });
}

function canonicalSpec({
  scaleTargetRef: target,
  minReplicas = 1,
  maxReplicas,
  metrics,
  behavior,
}: Spec): string {
  return JSON.stringify([
    [target?.apiVersion, target?.kind, target?.name, minReplicas, maxReplicas],
    (metrics?.length ? metrics : METRICS).map((metric) => canonicalize('MetricSpec', metric)),
    behavior && [
      rulesOf({ ...SCALE_UP, ...behavior.scaleUp }),
      rulesOf({ ...SCALE_DOWN, ...behavior.scaleDown }),
    ],
  ]);
}

function rulesOf({ stabilizationWindowSeconds, selectPolicy = 'Max', policies = [] }: Rules): unknown {
  return [
    stabilizationWindowSeconds,
    selectPolicy,
    policies.map(({ type, value, periodSeconds }) => [type, value, periodSeconds]),
  ];
}

function tolerancesOf({ behavior }: Spec): string {
  const rules: (Rules | undefined)[] = [behavior?.scaleUp, behavior?.scaleDown];
  return JSON.stringify(rules.map((each) => canonicalize('Quantity', each?.tolerance)));
}
