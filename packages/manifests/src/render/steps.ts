// A TrainJob's step gets its pods only once the steps that it depends on are ready or complete.

import type { KubeObject } from '@muster/kube-client';
import { JobSetLabel } from '@muster/labels';
import type { ReplicatedJob } from '@muster/trainjob-controller';
import type { Awaited } from './run-planner.ts';

const stepOf = ({ metadata }: KubeObject): string | undefined =>
  metadata?.labels?.[JobSetLabel.replicatedJob];

/** A pod that has succeeded also counts as ready, so that serves a step that is awaited in both ways. */
export function awaitedOf(steps: readonly ReplicatedJob[]): Awaited {
  const dependencies = steps.flatMap(({ dependsOn }) => dependsOn);
  return (pod) => {
    const awaited = dependencies.filter(({ name }) => name === stepOf(pod)).map(({ status }) => status);
    return awaited.includes('Complete') ? 'Complete' : awaited[0];
  };
}

export function laterStepWarnings(steps: readonly ReplicatedJob[], later: readonly KubeObject[]): string[] {
  const names = new Set(later.map(stepOf));
  return steps
    .filter(({ name }) => names.has(name))
    .map(({ name, dependsOn }) => {
      const until = dependsOn.map((each) => `${each.name} is ${each.status.toLowerCase()}`).join(' and ');
      return `the ${name} pods are created only once ${until}`;
    });
}
