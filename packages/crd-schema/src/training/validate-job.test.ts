import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import {
  formatFieldErrors,
  JAXJob,
  MANAGED_BY_MULTIKUEUE,
  MPIJob,
  PyTorchJob,
  TFJob,
  type TrainingJob,
  validateJob,
} from '../index.ts';
import { deepFreeze, jobOf, roughJobs, SEEDED } from './jobs.fixture.ts';

const verdict = (...args: Parameters<typeof validateJob>) =>
  validateJob(...args).errors.map(({ type, path }) => `${type} ${path}`);
const withContainers = (...containers: unknown[]) => ({ template: { spec: { containers } } });

describe('a new job', () => {
  it('has all its faults reported together', () => {
    const types = { Chief: { replicas: '1' }, Master: withContainers({ name: 'main' }) };
    const job = { ...jobOf(TFJob, types, { runPolicy: { managedBy: 'me' } }), metadata: { name: 'J' } };
    expect(verdict(TFJob, job)).toEqual([
      'TypeInvalid spec.tfReplicaSpecs[Chief].replicas',
      'NotSupported spec.runPolicy.managedBy',
      'Invalid metadata.name',
      'Required spec.tfReplicaSpecs[Master].template.spec.containers',
      'Required spec.tfReplicaSpecs[Master].template.spec.containers[0].image',
      'Forbidden spec.tfReplicaSpecs',
    ]);
  });

  it('is told what is allowed, on one line', () => {
    const { errors } = validateJob(
      JAXJob,
      jobOf(JAXJob, { Worker: { replicas: -1, restartPolicy: 'never' } }),
    );
    expect(formatFieldErrors(errors)).toBe(
      'spec.jaxReplicaSpecs[Worker].replicas: must be at least 0, not -1; ' +
        'spec.jaxReplicaSpecs[Worker].restartPolicy: must be Always, OnFailure, Never or ExitCode, not "never"',
    );
  });

  it('hears once about a value of the wrong type', () => {
    const job = jobOf(JAXJob, { Worker: withContainers('jax', { name: 'jax', image: 7 }) });
    expect(verdict(JAXJob, job)).toEqual([
      'TypeInvalid spec.jaxReplicaSpecs[Worker].template.spec.containers[0]',
      'TypeInvalid spec.jaxReplicaSpecs[Worker].template.spec.containers[1].image',
    ]);
  });

  it('is refused under another kind', () => {
    expect(verdict(JAXJob, { ...jobOf(JAXJob, { Worker: {} }), kind: 'TFJob' })).toEqual(['Invalid kind']);
  });

  it('needs a name, or a generateName that leaves room for the suffix', () => {
    const named = (metadata: object) => verdict(JAXJob, { ...jobOf(JAXJob, { Worker: {} }), metadata });
    expect(named({})).toEqual(['Required metadata.name']);
    expect(named({ generateName: `${'n'.repeat(48)}-` })).toEqual([]);
    expect(named({ generateName: `${'n'.repeat(49)}-` })).toEqual(['Invalid metadata.name']);
  });

  it('is warned about the deprecated process count', () => {
    const job = jobOf(PyTorchJob, { Worker: {} }, { elasticPolicy: { nProcPerNode: 2 } });
    expect(validateJob(PyTorchJob, job)).toEqual({
      errors: [],
      warnings: ['spec.elasticPolicy.nProcPerNode is deprecated: use spec.nprocPerNode'],
    });
  });
});

describe('a stored job', () => {
  const stored = { stored: true };

  it('may rely on defaults for the case of a type and for the number of masters', () => {
    const job = jobOf(PyTorchJob, { Master: {}, worker: {} }, { elasticPolicy: {} });
    expect(verdict(PyTorchJob, job)).toHaveLength(3);
    expect(verdict(PyTorchJob, job, stored)).toEqual([]);
  });

  it('is held to the rules of the type that its key stands for', () => {
    expect(verdict(PyTorchJob, jobOf(PyTorchJob, { master: { replicas: 2 } }), stored)).toEqual([
      'Forbidden spec.pytorchReplicaSpecs[Master].replicas',
    ]);
  });

  it('is refused for a key that defaults do not correct', () => {
    expect(verdict(JAXJob, jobOf(JAXJob, { worker: {}, Worker: {} }), stored)).toEqual([
      'NotSupported spec.jaxReplicaSpecs[worker]',
    ]);
    expect(verdict(MPIJob, jobOf(MPIJob, { Launcher: {}, worker: {} }), stored)).toEqual([
      'NotSupported spec.mpiReplicaSpecs[worker]',
    ]);
  });

  it('may have what only our CRDs refuse: later pod fields, repeats, many containers', () => {
    const sidecars = Array.from({ length: 64 }, (_, i) => ({ name: `c${i}`, image: 'i' }));
    const main = { name: 'jax', image: 'i', newField: 1, env: [{ name: 'A' }, { name: 'A' }] };
    const job = jobOf(JAXJob, { Worker: withContainers(main, ...sidecars) });
    expect(validateJob(JAXJob, job).errors.map(({ type }) => type)).toEqual([
      'TooMany',
      'Unknown',
      'Duplicate',
    ]);
    expect(verdict(JAXJob, job, stored)).toEqual([]);
  });
});

describe('an update', () => {
  const previous = jobOf(JAXJob, { Worker: { restartPolicy: 'never' }, Master: {} });

  it('is refused only for what it newly breaks', () => {
    const job = jobOf(JAXJob, { Worker: { restartPolicy: 'never', replicas: -1 }, Master: {} });
    expect(verdict(JAXJob, job, { previous })).toEqual(['Invalid spec.jaxReplicaSpecs[Worker].replicas']);
  });

  it('cannot change who manages the job', () => {
    const job = { ...previous, spec: { ...previous.spec, runPolicy: { managedBy: MANAGED_BY_MULTIKUEUE } } };
    expect(verdict(JAXJob, job, { previous })).toEqual(['Invalid spec.runPolicy.managedBy']);
  });

  it('that changes nothing is always accepted', () => {
    fc.assert(
      fc.property(roughJobs(fc.jsonValue({ maxDepth: 1 })), ([kind, job]) => {
        expect(verdict(kind, job, { previous: job as TrainingJob })).toEqual([]);
      }),
      SEEDED,
    );
  });
});

describe('validation never throws', () => {
  it('on a job with anything in any field, nor changes it', () => {
    fc.assert(
      fc.property(roughJobs(fc.anything({ maxDepth: 1 })), fc.boolean(), ([kind, job, old], stored) => {
        const { errors } = validateJob(kind, deepFreeze(job), { previous: old as TrainingJob, stored });
        expect(errors.filter(({ path, message }) => !path || !message)).toEqual([]);
      }),
      SEEDED,
    );
  });

  it('on what is not a job at all', () => {
    fc.assert(
      fc.property(fc.anything({ withBigInt: true, withNullPrototype: true, withMap: true }), (value) => {
        expect(verdict(TFJob, value)).not.toEqual([]);
      }),
      SEEDED,
    );
  });

  it('on a YAML alias that contains itself', () => {
    const spec: Record<string, unknown> = {};
    spec['jaxReplicaSpecs'] = { Worker: { template: { spec } } };
    expect(verdict(JAXJob, { metadata: { name: 'j' }, spec })).toContain(
      'Unknown spec.jaxReplicaSpecs[Worker].template.spec.jaxReplicaSpecs',
    );
  });
});
