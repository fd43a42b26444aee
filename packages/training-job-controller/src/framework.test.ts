import { expect, test } from '@jest/globals';
import { defineTrainingKind, replicaSpecs, runPolicy } from '@muster/crd-schema';
import * as z from 'zod';
import { defineFramework } from './index.ts';
import { running } from './world.fixture.ts';

test('a framework defined outside this package runs on the same engine', () => {
  const RayJob = defineTrainingKind({
    kind: 'RayJob',
    description: 'A Ray head and its workers.',
    framework: 'ray',
    spec: z.object({ rayReplicaSpecs: replicaSpecs('The pods to run.'), runPolicy }),
    replicaField: 'rayReplicaSpecs',
    replicaTypes: ['Head', 'Worker'],
    mainContainer: 'ray',
    port: { name: 'gcs', number: 6379 },
    defaultRestartPolicy: 'Never',
  });
  const ray = defineFramework(RayJob, {
    lead: () => 'Head',
    env: ({ job }) => ({ RAY_ADDRESS: `${job.host('Head')}:${job.port('Head')}` }),
  });

  const world = running(ray, { Head: 1, Worker: 1 });
  expect([world.env('worker-0'), world.names('services')]).toEqual([
    ['RAY_ADDRESS=j-head-0:6379'],
    ['j-head-0', 'j-worker-0'],
  ]);
  expect(world.set('head-0', 'Succeeded', { code: 0 }).settle().state.reason).toBe('RayJobSucceeded');
});
