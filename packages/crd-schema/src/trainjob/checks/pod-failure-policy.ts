// What the API server would refuse in the podFailurePolicy of a Job.

import { checkOneOf, entryPath, invalid, type Problems } from '../../validation/field-error.ts';
import { quote } from '../../validation/json.ts';
import type { PodFailureRule } from '../jobset-spec.ts';
import { choices, containersOf, type LocatedJob } from './located.ts';

const MAX_RULES = 20;
const MAX_EXIT_CODES = 255;
const MAX_CONDITIONS = 20;

export function* checkPodFailurePolicy(located: LocatedJob): Problems {
  const { job, jobPath, pod, podPath } = located;
  if (!job.podFailurePolicy) return;
  if (pod.restartPolicy !== 'Never')
    yield invalid(
      `${podPath}.restartPolicy`,
      'must be Never with a podFailurePolicy, which applies only to a pod that has failed',
    );

  const { rules = [] } = job.podFailurePolicy;
  const rulesPath = `${jobPath}.podFailurePolicy.rules`;
  if (rules.length > MAX_RULES) yield invalid(rulesPath, `must have at most ${MAX_RULES} items`);
  for (const [index, { action, onExitCodes, onPodConditions = [] }] of rules.entries()) {
    const path = entryPath(rulesPath, index);
    // FailIndex is refused as a feature that is not supported.
    if (action !== 'FailIndex') yield* checkOneOf(action, `${path}.action`, ['FailJob', 'Ignore', 'Count']);
    if ((onExitCodes !== undefined) === onPodConditions.length > 0)
      yield invalid(path, 'must have either onExitCodes or onPodConditions');
    if (onExitCodes) yield* checkExitCodes(onExitCodes, `${path}.onExitCodes`, located);
    if (onPodConditions.length > MAX_CONDITIONS)
      yield invalid(`${path}.onPodConditions`, `must have at most ${MAX_CONDITIONS} items`);
    for (const [at, { status }] of onPodConditions.entries())
      yield* checkOneOf(status || undefined, `${entryPath(`${path}.onPodConditions`, at)}.status`, [
        'True',
        'False',
        'Unknown',
      ]);
  }
}

function* checkExitCodes(
  { containerName, operator, values = [] }: NonNullable<PodFailureRule['onExitCodes']>,
  path: string,
  { pod }: LocatedJob,
): Problems {
  yield* checkOneOf(operator, `${path}.operator`, ['In', 'NotIn']);
  if (values.length === 0 || values.length > MAX_EXIT_CODES)
    yield invalid(`${path}.values`, `must have from 1 to ${MAX_EXIT_CODES} exit codes`);
  if (operator === 'In' && values.includes(0))
    yield invalid(`${path}.values`, 'must not have 0 with the operator In, since 0 is not a failure');
  const containers = containersOf(pod);
  if (containerName !== undefined && containers.every(({ name }) => name !== containerName))
    yield invalid(
      `${path}.containerName`,
      `the pod has no container ${quote(containerName)}; ${choices(containers)}`,
    );
}
