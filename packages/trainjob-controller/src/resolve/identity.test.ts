import { expect, test } from '@jest/globals';
import { withJobSetIdentity } from './identity.ts';
import { envLines, replicated, resolve } from './resolve.fixture.ts';
import type { ReplicatedJob } from './resolved-job.ts';

const job = { name: 'j', namespace: 'ns', uid: 'UID' };
const replicatedJobs = [
  replicated('a', { replicas: 2, groupName: 'g' }),
  replicated('b', { replicas: 4 }),
  replicated('c', {
    replicas: 3,
    groupName: 'g',
    metadata: { labels: { own: 'label' }, annotations: { own: 'annotation' } },
    container: { env: [{ name: 'JOB_COMPLETION_INDEX', value: 'own' }] },
    pod: { hostname: 'own', initContainers: [{ name: 'init', env: [{ name: 'A', value: 'a' }] }] },
  }),
];

function podWith(jobSet: object) {
  const resolved = resolve({}, {}, { replicatedJobs, ...jobSet });
  const replicatedJob = resolved.replicatedJobs[2] as ReplicatedJob;
  const identity = { job, resolved, replicatedJob, jobIndex: 1, podIndex: 5, restartAttempt: 2 };
  return withJobSetIdentity(replicatedJob.template, identity);
}

test('a pod has the labels and annotations of JobSet and of the Job controller', () => {
  const both = {
    'jobset.sigs.k8s.io/jobset-name': 'j',
    'jobset.sigs.k8s.io/jobset-uid': 'UID',
    'jobset.sigs.k8s.io/replicatedjob-name': 'c',
    'jobset.sigs.k8s.io/replicatedjob-replicas': '3',
    'jobset.sigs.k8s.io/job-index': '1',
    'jobset.sigs.k8s.io/job-key': '63cbdb36dfe1ddd21b6ed373e8ecd939e0472b69',
    'jobset.sigs.k8s.io/global-replicas': '9',
    'jobset.sigs.k8s.io/job-global-index': '7',
    'jobset.sigs.k8s.io/group-name': 'g',
    'jobset.sigs.k8s.io/group-replicas': '5',
    'jobset.sigs.k8s.io/job-group-index': '3',
    'jobset.sigs.k8s.io/restart-attempt': '2',
    'jobset.sigs.k8s.io/coordinator': 'j-a-1-0.j',
    'batch.kubernetes.io/job-completion-index': '5',
  };
  expect(podWith({ coordinator: { replicatedJob: 'a', jobIndex: 1 } }).metadata).toEqual({
    labels: {
      ...both,
      own: 'label',
      'job-name': 'j-c-1',
      'controller-uid': 'UID',
      'batch.kubernetes.io/job-name': 'j-c-1',
      'batch.kubernetes.io/controller-uid': 'UID',
    },
    annotations: { ...both, own: 'annotation' },
  });
});

test('a pod has a hostname, and a subdomain only if the job has a Service', () => {
  expect(podWith({ network: { subdomain: 'net' } }).spec).toMatchObject({
    hostname: 'j-c-1-5',
    subdomain: 'net',
  });
  expect(podWith({ network: { enableDNSHostnames: false } }).spec).not.toHaveProperty('subdomain');
});

test('each container gets its index, unless it has that variable already', () => {
  const { containers = [], initContainers = [] } = podWith({}).spec ?? {};
  expect([...initContainers, ...containers].map(envLines)).toEqual([
    ['A=a', "JOB_COMPLETION_INDEX=metadata.labels['batch.kubernetes.io/job-completion-index']"],
    ['JOB_COMPLETION_INDEX=own'],
  ]);
});
