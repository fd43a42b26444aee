import type { Container, ContainerState, Pod, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { JobEvidence } from '../evidence.ts';

export function mainContainerOf(
  { kind, job, trainJob }: JobEvidence,
  spec: PodSpec | undefined,
): Container | undefined {
  const wanted = (job.spec as { mainContainer?: string } | undefined)?.mainContainer || kind.mainContainer;
  const named = (wanted: string) => spec?.containers?.find(({ name }) => name === wanted);
  const initializer = trainJob && (named('dataset-initializer') ?? named('model-initializer'));
  return initializer ?? named(wanted) ?? spec?.containers?.[0];
}

export function mainState(evidence: JobEvidence, { spec, status }: Pod): ContainerState | undefined {
  const main = mainContainerOf(evidence, spec);
  return status?.containerStatuses?.find(({ name }) => name === main?.name)?.state;
}
