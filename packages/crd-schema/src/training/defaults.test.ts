import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { applyDefaults, MPIJob, MXJob, PaddleJob, PyTorchJob, TFJob, type TrainingJob } from '../index.ts';
import { deepFreeze, jobOf, roughJobs, SEEDED } from './jobs.fixture.ts';

describe('replica groups', () => {
  it('get one replica, the restart policy of their kind and its port', () => {
    const ports = [{ name: 'pytorchjob-port', containerPort: 23456 }];
    expect(applyDefaults(PyTorchJob, jobOf(PyTorchJob, { Worker: {} })).groups).toEqual([
      {
        type: 'Worker',
        replicas: 1,
        restartPolicy: 'OnFailure',
        template: { spec: { containers: [{ name: 'pytorch', image: 'i', ports }] } },
      },
    ]);
  });

  it('keep a port that has the default name, and leave sidecars alone', () => {
    const main = { name: 'tensorflow', ports: [{ name: 'tfjob-port', containerPort: 1 }] };
    const template = { spec: { containers: [{ name: 'sidecar' }, main] } };
    expect(applyDefaults(TFJob, jobOf(TFJob, { PS: { template } })).groups[0]?.template).toEqual(template);
  });

  it('come in the order of the kind with their case corrected, then unknown types by name', () => {
    const { groups } = applyDefaults(
      TFJob,
      jobOf(TFJob, { Zed: {}, worker: {}, Aux: {}, ps: {}, Chief: {} }),
    );
    expect(groups.map(({ type }) => type)).toEqual(['Chief', 'PS', 'Worker', 'Aux', 'Zed']);
  });

  it('take the exact key where two differ only by case', () => {
    const { groups } = applyDefaults(
      TFJob,
      jobOf(TFJob, { WORKER: { replicas: 9 }, Worker: { replicas: 2 } }),
    );
    expect(groups).toMatchObject([{ type: 'Worker', replicas: 2 }]);
  });

  it("do not correct the case of an MXJob's tuner types", () => {
    const { groups } = applyDefaults(MXJob, jobOf(MXJob, { tuner: {}, server: {} }));
    expect(groups.map(({ type }) => type)).toEqual(['Server', 'tuner']);
  });

  it('of an MPIJob have no port, and no workers unless asked', () => {
    const { groups, spec } = applyDefaults(MPIJob, jobOf(MPIJob, { Launcher: {}, Worker: {} }));
    expect(groups.map(({ replicas }) => replicas)).toEqual([1, 0]);
    expect(groups[0]?.template.spec?.containers[0]?.ports).toBeUndefined();
    expect(spec.slotsPerWorker).toBe(1);
  });
});

it.each([
  [{}, 'None'],
  [{ cleanPodPolicy: 'All' }, 'All'],
  [{ cleanPodPolicy: 'All', runPolicy: { cleanPodPolicy: 'Running' } }, 'Running'],
  [{ cleanPodPolicy: 'All', runPolicy: { cleanPodPolicy: 'none' } }, 'None'],
  [{ cleanPodPolicy: 'all' }, 'None'],
])('resolves the clean-up policy of an MPIJob with %j to %s', (fields, policy) => {
  expect(applyDefaults(MPIJob, jobOf(MPIJob, {}, fields)).runPolicy.cleanPodPolicy).toBe(policy);
});

it.each([
  [{}, 4, 4],
  [{ minReplicas: 2 }, 2, 2],
  [{ maxReplicas: 6 }, 6, 6],
  [{ minReplicas: 0, maxReplicas: 6 }, 0, 6],
])('completes the elastic range %j of four workers to %i..%i', (elasticPolicy, minReplicas, maxReplicas) => {
  const types = { worker: { replicas: 4 } };
  const range = { minReplicas, maxReplicas };
  expect(applyDefaults(PyTorchJob, jobOf(PyTorchJob, types, { elasticPolicy })).spec.elasticPolicy).toEqual(
    range,
  );
  expect(applyDefaults(PaddleJob, jobOf(PaddleJob, types, { elasticPolicy })).spec.elasticPolicy).toEqual(
    range,
  );
});

it.each([
  [{}, 'auto'],
  [{ nprocPerNode: '2' }, '2'],
  [{ elasticPolicy: { nProcPerNode: 2 } }, undefined],
])('gives a PyTorchJob with %j the nprocPerNode %s', (fields, expected) => {
  expect(applyDefaults(PyTorchJob, jobOf(PyTorchJob, {}, fields)).spec.nprocPerNode).toBe(expected);
});

it('gives usable groups for any stored job, and never changes it', () => {
  fc.assert(
    fc.property(roughJobs(fc.constant(null)), ([kind, job]) => {
      const { groups, runPolicy } = applyDefaults(kind, deepFreeze(job as TrainingJob));
      expect(['All', 'Running', 'None']).toContain(runPolicy.cleanPodPolicy);
      expect(new Set(groups.map(({ type }) => type.toLowerCase())).size).toBe(groups.length);
      for (const { replicas, restartPolicy } of groups) {
        expect(replicas).toBeGreaterThanOrEqual(0);
        expect(['Never', 'OnFailure']).toContain(restartPolicy);
      }
    }),
    SEEDED,
  );
});
