// The limits that depend on the job's name and on how many pods it has.

import { MAX_LABEL } from '../../training/rules/names.ts';
import { MAX_REPLICAS } from '../../training/spec.ts';
import { invalid, type Problems } from '../../validation/field-error.ts';
import { quote } from '../../validation/json.ts';
import { type PodCount, podCounts } from '../pod-counts.ts';
import type { JobOnRuntime } from './located.ts';

export function* checkPodTotal(counts: readonly PodCount[], path: string): Problems {
  const total = counts.reduce((sum, { jobs, podsPerJob }) => sum + jobs * podsPerJob, 0);
  if (total > MAX_REPLICAS)
    yield invalid(path, `gives a job ${total} pods, and the most is ${MAX_REPLICAS}; use fewer`);
}

export function* checkPodNames({ name, spec, runtime, runtimeTitle }: JobOnRuntime): Problems {
  const counts = podCounts({ spec }, { spec: runtime });
  if (spec.trainer?.numNodes !== undefined) yield* checkPodTotal(counts, 'spec.trainer.numNodes');

  const [longest = ''] = counts
    .map((each) => `-${each.name}-${each.jobs - 1}-${each.podsPerJob - 1}`)
    .sort((a, b) => b.length - a.length);
  if (name.length + longest.length > MAX_LABEL)
    yield invalid(
      'metadata.name',
      `must be at most ${Math.max(MAX_LABEL - longest.length, 0)} characters, so that the hostname <name>${longest} fits in ${MAX_LABEL}`,
    );

  const { coordinator, network } = runtime.template?.spec ?? {};
  const pods = coordinator && counts.find((each) => each.name === coordinator.replicatedJob);
  if (!pods) return;
  const { jobIndex = 0, podIndex = 0 } = coordinator;
  if (podIndex >= pods.podsPerJob)
    yield invalid(
      spec.trainer?.numNodes === undefined ? 'spec.runtimeRef' : 'spec.trainer.numNodes',
      `the coordinator of ${runtimeTitle} is pod ${podIndex} of ${quote(pods.name)}, which has only ${pods.podsPerJob}; use more nodes, or a lower podIndex`,
    );
  const address = `${name}-${pods.name}-${jobIndex}-${podIndex}.${network?.subdomain || name}`;
  if (address.length > MAX_LABEL)
    yield invalid(
      'metadata.name',
      `must be shorter: the coordinator's address becomes a label, and has ${address.length} characters of ${MAX_LABEL}`,
    );
}
