import { describe, expect, it } from '@jest/globals';
import { planReplicaServices } from '@muster/service-control';
import { planUnlessSettled } from './settled-services.ts';

const owner = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'TFJob',
  namespace: 'team',
  name: 'job',
  uid: 'job-uid',
};
const workers = { type: 'Worker', replicas: 3, ports: [{ name: 'tfjob-port', port: 2222 }] };

/** A job whose Services all exist, and which has been found settled once. */
function settledJob() {
  const empty = { owner, selector: { job: 'job' }, groups: [workers], candidates: [] };
  const candidates = planReplicaServices(empty).actions.map(({ object }) => ({
    ...object,
    metadata: { ...object.metadata, uid: `${object.metadata.name}-uid` },
  }));
  const wanted = { ...empty, candidates };
  expect(planUnlessSettled(wanted).actions).toEqual([]);
  return wanted;
}

describe('Services that were found settled', () => {
  it('are not read again while they are the same objects', () => {
    const wanted = settledJob();
    let reads = 0;
    const { spec } = wanted.candidates[1];
    Object.defineProperty(wanted.candidates[1], 'spec', { get: () => ((reads += 1), spec) });
    expect(planUnlessSettled({ ...wanted, candidates: [...wanted.candidates] })).toEqual({});
    expect(reads).toBe(0);
  });

  const edited = (service) => ({ ...service, spec: { ...service.spec, selector: { app: 'other' } } });
  it.each([
    ['one is edited', ({ candidates }) => ({ candidates: candidates.with(1, edited(candidates[1])) })],
    ['the last is deleted', ({ candidates }) => ({ candidates: candidates.slice(0, -1) })],
    ['the job grows', () => ({ groups: [{ ...workers, replicas: 4 }] })],
    ['the job shrinks', () => ({ groups: [{ ...workers, replicas: 2 }] })],
    ['a type is renamed', () => ({ groups: [{ ...workers, type: 'PS' }] })],
    ['a port changes', () => ({ groups: [{ ...workers, ports: [{ name: 'tfjob-port', port: 3333 }] }] })],
    ['the selector changes', () => ({ selector: { job: 'job', more: 'yes' } })],
    ['the job is made again', () => ({ owner: { ...owner, uid: 'next-uid' } })],
  ])('are planned again, pass after pass, when %s', (_, change) => {
    const before = settledJob();
    const after = { ...before, ...change(before) };
    const expected = planReplicaServices(after);
    expect(expected.actions.length > 0 || expected.blocked).toBe(true);
    expect([planUnlessSettled(after), planUnlessSettled(after)]).toEqual([expected, expected]);
  });
});
