import fc from 'fast-check';
import type { TrainingKind } from './kind.ts';
import { trainingKinds } from './kinds/index.ts';
import type { JobSpec, ReplicaSpec, TrainingJob } from './spec.ts';

export const SEEDED = { seed: 20_240, numRuns: 400 };

export function replica(kind: TrainingKind, fields: ReplicaSpec = {}): ReplicaSpec {
  return { template: { spec: { containers: [{ name: kind.mainContainer, image: 'i' }] } }, ...fields };
}

/** Takes fields that the types would refuse, because stored jobs have them. */
export function jobOf<Spec extends JobSpec>(
  kind: TrainingKind<Spec>,
  types: Record<string, object | null>,
  fields: object = {},
): TrainingJob<Spec> {
  const entries = Object.entries(types).map(([type, entry]) => [type, entry && replica(kind, entry)]);
  return {
    metadata: { name: 'j' },
    spec: { [kind.replicaField]: Object.fromEntries(entries), ...fields } as Spec,
  };
}

export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

/** Jobs in the right outline. Any field may be absent, or be replaced by `noise`. */
export function roughJobs(
  noise: fc.Arbitrary<unknown>,
): fc.Arbitrary<readonly [TrainingKind, unknown, unknown]> {
  const noisy = (value: fc.Arbitrary<unknown>) => fc.oneof({ weight: 6, arbitrary: value }, noise);
  const object = (fields: Record<string, fc.Arbitrary<unknown>>) =>
    fc.record(Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, noisy(value)])), {
      requiredKeys: [],
    });
  const word = fc.constantFrom('', 'All', 'none', 'Never', 'pytorch', 'tensorflow', 'tfjob-port');
  const number = fc.integer({ min: -2, max: 3 });
  const container = object({
    name: word,
    image: word,
    ports: fc.array(object({ name: word }), { maxLength: 2 }),
  });
  const template = object({ spec: object({ containers: fc.array(container, { maxLength: 2 }) }) });
  const entry = object({ replicas: number, restartPolicy: word, template });

  return fc.constantFrom(...trainingKinds).chain((kind) => {
    const key = fc.constantFrom(...kind.replicaTypes, 'worker', 'WORKER', 'constructor', '__proto__', '');
    const job = object({
      metadata: object({ name: word, generateName: word }),
      spec: object({
        [kind.replicaField]: fc.dictionary(key, noisy(entry), { maxKeys: 4 }),
        runPolicy: object({
          cleanPodPolicy: word,
          managedBy: word,
          schedulingPolicy: object({ queue: word }),
        }),
        elasticPolicy: object({ minReplicas: number, maxReplicas: number, nProcPerNode: number }),
        cleanPodPolicy: word,
      }),
    });
    return fc.tuple(fc.constant(kind), job, job);
  });
}
