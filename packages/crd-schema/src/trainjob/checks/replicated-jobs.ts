// What Trainer's and JobSet's webhooks, and the API server's validation of a Job, would refuse in a replicated job.

import { DNS_LABEL } from '../../training/pod-templates.ts';
import { DNS_1035_LABEL, MAX_LABEL } from '../../training/rules/names.ts';
import { entryPath, invalid, type Problems } from '../../validation/field-error.ts';
import { quote } from '../../validation/json.ts';
import { MAX_REPLICATED_JOBS } from '../job-status.ts';
import { STEP_CONTAINERS } from '../names.ts';
import type { RuntimeSpec } from '../runtime-spec.ts';
import { choices, CONTAINER_LISTS, containersOf, JOBSET_PATH, type LocatedJob } from './located.ts';
import { checkPodFailurePolicy } from './pod-failure-policy.ts';

const LIST_PATH = `${JOBSET_PATH}.replicatedJobs`;

export function* checkCount(jobs: readonly LocatedJob[]): Problems {
  if (jobs.length === 0)
    yield { type: 'Required', path: LIST_PATH, message: 'must have at least one replicated job' };
  if (jobs.length > MAX_REPLICATED_JOBS)
    yield invalid(
      LIST_PATH,
      `must have at most ${MAX_REPLICATED_JOBS} items; use replicas for copies of one`,
    );
}

export function* checkReplicatedJobs({ mlPolicy }: RuntimeSpec, jobs: readonly LocatedJob[]): Problems {
  for (const [position, job] of jobs.entries()) {
    const earlier = jobs.slice(0, position);
    yield* checkNames(job, earlier);
    yield* checkNumbers(job, mlPolicy !== undefined && job.step === 'trainer');
    yield* checkPod(job);
    yield* checkPodFailurePolicy(job);
  }
  for (const [index, { jobName, containerNames = [] }] of (
    mlPolicy?.torch?.envInjection?.targets ?? []
  ).entries()) {
    const path = entryPath('spec.mlPolicy.torch.envInjection.targets', index);
    yield* checkNamesJob(jobName, `${path}.jobName`, jobs);
    const job = jobs.find(({ name }) => name === jobName);
    const containers = job && containersOf(job.pod);
    for (const [at, name] of containerNames.entries())
      if (containers?.every((each) => each.name !== name))
        yield invalid(
          entryPath(`${path}.containerNames`, at),
          `${quote(jobName)} has no container ${quote(name)}; ${choices(containers)}`,
        );
  }
}

export function* checkNamesJob(
  name: string | undefined,
  path: string,
  jobs: readonly LocatedJob[],
): Problems {
  if (name !== undefined && jobs.every((job) => job.name !== name))
    yield invalid(path, `the runtime has no replicated job ${quote(name)}; ${choices(jobs)}`);
}

export function* checkDns1035Label(name: string | undefined, path: string): Problems {
  if (name && (name.length > MAX_LABEL || !DNS_1035_LABEL.test(name)))
    yield invalid(
      path,
      `must be at most ${MAX_LABEL} lower-case letters, digits and "-", start with a letter and not end with "-", not ${quote(name)}`,
    );
}

function* checkNames({ name, path, spec }: LocatedJob, earlier: readonly LocatedJob[]): Problems {
  if (!DNS_LABEL.test(name))
    yield invalid(
      `${path}.name`,
      `is part of each pod's name, so it must be lower-case letters, digits and inner hyphens, not ${quote(name)}`,
    );
  // The schema reports a repeated name too, but not in a stored runtime, and a snapshot has passed no schema.
  if (earlier.some((job) => job.name === name))
    yield { type: 'Duplicate', path, message: 'must not repeat the name of an earlier item' };
  yield* checkDns1035Label(spec.groupName, `${path}.groupName`);
  for (const [index, dependency] of (spec.dependsOn ?? []).entries())
    if (earlier.every((job) => job.name !== dependency.name))
      yield invalid(
        `${entryPath(`${path}.dependsOn`, index)}.name`,
        `must name a replicated job that is earlier in the list, not ${quote(dependency.name)}`,
      );
}

function* checkNumbers({ spec, path, job, jobPath }: LocatedJob, hasNumNodes: boolean): Problems {
  const minimums = [
    [`${path}.replicas`, spec.replicas, 0],
    [`${jobPath}.parallelism`, hasNumNodes ? undefined : job.parallelism, 1],
    [`${jobPath}.backoffLimit`, job.backoffLimit, 0],
    [`${jobPath}.activeDeadlineSeconds`, job.activeDeadlineSeconds, 0],
  ] as const;
  for (const [at, value = Infinity, minimum] of minimums)
    if (value < minimum) yield invalid(at, `must be at least ${minimum}, not ${value}`);
  if (job.completionMode !== undefined && !['Indexed', 'NonIndexed'].includes(job.completionMode))
    yield invalid(`${jobPath}.completionMode`, `must be Indexed, not ${quote(job.completionMode)}`);
}

function* checkPod({ step, pod, podPath }: LocatedJob): Problems {
  if (pod.containers.length === 0)
    yield { type: 'Required', path: `${podPath}.containers`, message: 'must have at least one container' };
  if (pod.restartPolicy && !['OnFailure', 'Never'].includes(pod.restartPolicy))
    yield invalid(
      `${podPath}.restartPolicy`,
      `must be OnFailure or Never, so that the pod can finish, not ${quote(pod.restartPolicy)}`,
    );
  for (const list of CONTAINER_LISTS)
    for (const [index, { name, image }] of (pod[list] ?? []).entries()) {
      const isTrainer = step === 'trainer' && list === 'containers' && name === STEP_CONTAINERS.trainer;
      if (!image && !isTrainer)
        yield {
          type: 'Required',
          path: `${entryPath(`${podPath}.${list}`, index)}.image`,
          message: "is required: a job can give an image only to the trainer's container",
        };
    }
}

/** Trainer lets a runtime opt out of these by a label. */
export function* checkSteps(jobs: readonly LocatedJob[]): Problems {
  for (const { step, spec, path, pod, podPath } of jobs) {
    if (!step) continue;
    if ((spec.replicas ?? 1) > 1)
      yield invalid(
        `${path}.replicas`,
        `must be 1 for the ${step} step; use ${step === 'trainer' ? 'numNodes' : 'parallelism'} for more pods`,
      );
    if (pod.containers.length > 0 && pod.containers.every(({ name }) => name !== STEP_CONTAINERS[step]))
      yield {
        type: 'Required',
        path: `${podPath}.containers`,
        message: `must have a container named "${STEP_CONTAINERS[step]}", since this is the ${step} step`,
      };
  }
}
