import { MPIJobV2beta1, PyTorchJob, TFJob } from '@muster/crd-schema';
import { diagnose } from './diagnose.ts';
import { job, LONG_AGO, NOW } from './objects.fixture.ts';

/** A case as the evidence that would be gathered for it. An event may have a fourth entry, with more fields. */
export function evidenceOf({ object = job(), pods, events = [], record, isDeleted, node, lease, ...rest }) {
  const annotations = {
    ...object.metadata.annotations,
    ...(record && { 'muster/record': JSON.stringify({ version: 1, uid: 'j', revision: 1, ...record }) }),
  };
  const times = { creationTimestamp: LONG_AGO, deletionTimestamp: isDeleted && NOW };
  const owner = {
    ...object,
    metadata: { ...times, ...object.metadata, namespace: 'n', uid: 'j', annotations },
  };
  const kind = [PyTorchJob, TFJob, MPIJobV2beta1].find((each) => each.kind === object.kind);
  return {
    ...rest,
    ...(kind ? { kind, job: owner } : { service: owner }),
    pods: pods?.map((each) => ({
      ...each,
      metadata: { creationTimestamp: LONG_AGO, ...each.metadata, namespace: 'n', uid: each.metadata.name },
    })),
    events: events.map(([reason, message, uid = 'j', more = {}]) => ({
      reason,
      message,
      involvedObject: { uid },
      lastTimestamp: NOW,
      metadata: {},
      ...more,
    })),
    nodes: node && [node],
    leases: lease && [{ spec: lease }],
  };
}

export const diagnoseCase = (situation) => diagnose(evidenceOf(situation), Date.parse(NOW));

/** All that a diagnosis says in words. */
export const textOf = ({ summary, evidence, next }) => [summary, ...evidence, ...next].join('\n');
