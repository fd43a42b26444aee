import { expect, test } from '@jest/globals';
import { applyPatch } from '@muster/controller-runtime';
import { jobSelector, LabelKey } from '@muster/labels';
import { planReplicaServices } from '@muster/service-control';
import { areServicesUpToDate, trimReplicaService } from './up-to-date.ts';

const owner = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'TFJob',
  namespace: 'team',
  name: 'job',
  uid: 'job-uid',
};
const workers = { type: 'Worker', replicas: 3, ports: [{ name: 'tfjob-port', port: 2222 }] };
const job = { owner, selector: jobSelector('tfjob-controller', 'job'), groups: [workers] };
const services = planReplicaServices({ ...job, candidates: [] }).actions.map(({ object }) => object);

/** The three Services, with a merge patch applied to the second. */
const edited = (body) => ({ services: services.with(1, applyPatch(services[1], { type: 'merge', body })) });
const relabelled = (labels) => edited({ metadata: { labels }, spec: { selector: labels } });

function check(change) {
  const wanted = { ...job, ...change, candidates: (change.services ?? services).map(trimReplicaService) };
  const { actions, blocked } = planReplicaServices(wanted);
  return { isUpToDate: areServicesUpToDate(wanted), needsWork: actions.length > 0 || blocked };
}

test('Services that are as they were created need no full comparison', () => {
  expect(check({})).toEqual({ isUpToDate: true, needsWork: false });
});

test.each([
  ['a selector is edited', edited({ spec: { selector: { app: 'other' } } })],
  ['one has a cluster IP', edited({ spec: { clusterIP: '10.0.0.1' } })],
  ['one has lost its owner', edited({ metadata: { ownerReferences: null } })],
  ["one has another replica's labels", relabelled({ [LabelKey.replicaIndex]: '0' })],
  ["one has another job's labels", relabelled({ [LabelKey.jobName]: 'other' })],
  ["one has another kind's labels", relabelled({ [LabelKey.operatorName]: 'jaxjob-controller' })],
  ['the last is deleted', { services: services.slice(0, -1) }],
  ['the job grows', { groups: [{ ...workers, replicas: 4 }] }],
  ['the job shrinks', { groups: [{ ...workers, replicas: 2 }] }],
  [
    'a replica moves to another type',
    {
      groups: [
        { ...workers, replicas: 2 },
        { ...workers, type: 'PS', replicas: 1 },
      ],
    },
  ],
  ['a type is renamed', { groups: [{ ...workers, type: 'PS' }] }],
  ['a port changes', { groups: [{ ...workers, ports: [{ name: 'tfjob-port', port: 3333 }] }] }],
  [
    'addresses that are not ready are to be published',
    { groups: [{ ...workers, publishNotReadyAddresses: true }] },
  ],
  ['the selector changes', { selector: jobSelector('other-controller', 'job') }],
  ['the job is created again', { owner: { ...owner, uid: 'next-uid' } }],
])('they are compared in full when %s', (_, change) => {
  expect(check(change)).toEqual({ isUpToDate: false, needsWork: true });
});
