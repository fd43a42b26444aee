import { defineController, metadataPatch, relatedSource, trimMetadata } from '@muster/controller-runtime';
import { RECORD_ANNOTATION, trainingKinds, trainingRecord } from '@muster/crd-schema';
import { Nodes, type StoredMeta } from '@muster/kube-client';

export const FAILED_JOBS = 'example.com/failed-jobs';

/** The nodes on which an incident of this job began, each named once. */
function nodesOfFirstFailures({ annotations, uid }: StoredMeta): string[] {
  const parsed = trainingRecord.parse(annotations?.[RECORD_ANNOTATION], uid);
  if (parsed.kind !== 'valid') return [];
  // `history` keeps only ten incidents and `nodes` only 32 nodes, so each may name a node that the other does not.
  const { history = [], nodes = [] } = parsed.record;
  const names = [...nodes.map(({ name }) => name), ...history.flatMap(({ first }) => first?.node ?? [])];
  return [...new Set(names)];
}

// A source watches one resource, so each kind of job has its own.
const jobSources = trainingKinds.map((resource) =>
  relatedSource({
    resource,
    trim: ({ metadata }) => ({ metadata: trimMetadata(metadata), nodes: nodesOfFirstFailures(metadata) }),
    mapToOwners: ({ nodes }) => nodes.map((name) => ({ apiVersion: 'v1', kind: 'Node', name })),
  }),
);

export const nodeLabels = defineController({
  name: 'node-labels',
  // A kubelet keeps updating its Node's status, and the planner reads only one label, so the cache keeps only that.
  owners: {
    resource: Nodes,
    trim: ({ metadata }) => ({ metadata: trimMetadata(metadata, [FAILED_JOBS]) }),
  },
  watches: jobSources,
  plan(node, observed) {
    const count = jobSources.flatMap((jobs) => observed.related(jobs)).length;
    return {
      patch: metadataPatch(node, { labels: { [FAILED_JOBS]: count > 0 ? String(count) : undefined } }),
    };
  },
});
