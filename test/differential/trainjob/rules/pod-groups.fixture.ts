import { isDeepStrictEqual as same } from 'node:util';
import { podCounts, type ReplicaGroup, type TrainJobObject } from '@muster/crd-schema';
import { at, named, nameIn, type PodView } from '../../compare/view.fixture.ts';
import { hasStopped } from '../../mpi/views.fixture.ts';
import { expectedMinResources, inBaseUnits } from '../../training/rules/min-resources.fixture.ts';
import type { RuleContext, TrainJobRule } from '../actions.fixture.ts';

interface PodGroup {
  readonly spec: { readonly minResources?: Record<string, string> };
}

const isInitializer = (name: string) => name.includes('-initializer');

/** How many pods the group has when all of them exist, and those that do exist. */
function membersOf(context: RuleContext) {
  const counts = podCounts(context.job as unknown as TrainJobObject, context.runtime);
  const total = counts
    .filter(({ name }) => !isInitializer(name))
    .reduce((sum, { jobs, podsPerJob }) => sum + jobs * podsPerJob, 0);
  const pods = named<PodView>(context.ours, 'Pod').flatMap(([name, pod]) => (isInitializer(name) ? [] : pod));
  return { total, pods, live: pods.filter((pod) => !hasStopped(pod)) };
}

/** A view has its lists of containers as maps. */
function asGroup({ spec }: PodView): ReplicaGroup {
  const list = (map: object = {}) => Object.values(map).filter((each) => typeof each === 'object');
  const template = {
    spec: { containers: list(spec?.containers), initContainers: list(spec?.initContainers) },
  };
  return { template } as ReplicaGroup;
}

export const POD_GROUP_RULES: TrainJobRule[] = [
  {
    row: 'A pod group has `dependsOn`',
    aspect: 'initializers',
    explains: (d) =>
      at(d, 'Pod', /^metadata\.\w+\.scheduling\.(x-k8s\.io\/pod-group|k8s\.io\/group-name)$/) &&
      d.ours === undefined &&
      isInitializer(nameIn(d)),
  },
  {
    row: 'A pod group has `dependsOn`',
    aspect: 'minMember',
    explains(d, context) {
      if (!at(d, 'PodGroup', 'spec.minMember')) return false;
      // The gang has every pod that has to be placed. It waits for a missing one only while an initializer holds that back.
      const { total, pods, live } = membersOf(context);
      const isPreparing = named<PodView>(context.ours, 'Pod').some(
        ([name, pod]) => isInitializer(name) && !hasStopped(pod),
      );
      return (
        Number(d.ours) >= live.length &&
        Number(d.ours) <= (live.length > 0 && !isPreparing ? pods.length : total)
      );
    },
  },
  {
    row: "A pod group's pods have limits without requests, or `replicas` is above 1",
    explains(d, context) {
      if (!at(d, 'PodGroup', /^spec\.minResources/)) return false;
      const { total, live } = membersOf(context);
      const { minResources = {} } = named<PodGroup>(context.ours, 'PodGroup')[0]?.[1].spec ?? {};
      const [asked, ofLive] = [inBaseUnits(minResources), expectedMinResources(live.map(asGroup))];
      // The view has no template for a pod that does not exist, so until all do, this is only a lower bound.
      return live.length === total
        ? same(asked, ofLive)
        : Object.entries(ofLive).every(([name, amount]) => (asked[name] ?? 0) >= amount);
    },
  },
];
