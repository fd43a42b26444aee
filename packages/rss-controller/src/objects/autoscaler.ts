import type { Action, Observed } from '@muster/controller-runtime';
import { MAX_SERVERS, meaningOf, SERVER_LABEL } from '@muster/crd-schema';
import type { HorizontalPodAutoscalerSpec, HPAScalingRules } from '@muster/kubernetes-api/autoscaling/v2';
import { after, claimChild, createChild, deleteChild, patchChild, surplusOf } from './child.ts';
import { serverSetName } from './names.ts';
import { hasAutoscaler } from './server-set.ts';
import type { Shuffle, Upkeep } from './shuffle.ts';
import { autoscalers, type CachedAutoscaler } from './sources.ts';
import { digest, WRITTEN_ANNOTATION } from './template-change.ts';

type Spec = Partial<HorizontalPodAutoscalerSpec>;
type Rules = HPAScalingRules & { readonly tolerance?: string | number };

// What an API server fills in.
const METRICS = [
  { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } } },
];
const DOUBLING = { type: 'Percent', value: 100, periodSeconds: 15 };
const SCALE_UP = {
  stabilizationWindowSeconds: 0,
  policies: [{ type: 'Pods', value: 4, periodSeconds: 15 }, DOUBLING],
};
const SCALE_DOWN = { policies: [DOUBLING] };

export function keepAutoscaler(shuffle: Shuffle, observed: Observed): Upkeep {
  if (!hasAutoscaler(shuffle)) {
    return {
      actions: surplusOf(shuffle, observed, autoscalers, []).map((live) => deleteChild(autoscalers, live)),
    };
  }
  const name = serverSetName(shuffle);
  const spec: Spec = {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name },
    ...shuffle.spec.shuffleServer.autoscaler?.hpaSpec,
  };
  const claim = claimChild(shuffle, observed, autoscalers, name);
  if ((spec.minReplicas ?? 1) > MAX_SERVERS) return after(claim);
  return after(
    claim,
    claim.isAbsent && createChild(shuffle, autoscalers, name, { [SERVER_LABEL]: 'true' }, { spec }),
    claim.owned && update(claim.owned, spec),
  );
}

function update(live: CachedAutoscaler, spec: Spec): Action | undefined {
  const written = digest([essenceOf(spec), tolerancesOf(spec)]);
  // Most clusters drop a tolerance, so having sent it once has to do.
  const hasTolerances =
    tolerancesOf(live.spec) === tolerancesOf(spec) ||
    (live.written === written && tolerancesOf(live.spec) === tolerancesOf({}));
  if (essenceOf(live.spec) === essenceOf(spec) && hasTolerances) return undefined;
  return patchChild(autoscalers, live, {
    metadata: { annotations: { [WRITTEN_ANNOTATION]: written } },
    spec: { $patch: 'replace', ...spec },
  });
}

function essenceOf({
  scaleTargetRef: target,
  minReplicas = 1,
  maxReplicas,
  metrics,
  behavior,
}: Spec): string {
  return JSON.stringify([
    [target?.apiVersion, target?.kind, target?.name, minReplicas, maxReplicas],
    (metrics?.length ? metrics : METRICS).map((metric) => meaningOf('MetricSpec', metric)),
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
  return JSON.stringify(rules.map((each) => meaningOf('Quantity', each?.tolerance)));
}
