import { expect, test } from '@jest/globals';
import { Services } from '@muster/kube-client';
import { TestEnv, trainer } from '../test-env.fixture.ts';

/** The job's pods have the label `team: a`, and a headless Service of the user's has the name of their subdomain. */
function besideService(selector) {
  const node = trainer();
  node.template.spec.template.metadata = { labels: { team: 'a' } };
  const env = new TestEnv({ runtime: { replicatedJobs: [node], network: { subdomain: 'shared' } } });
  env.sandbox.put(Services, { metadata: { name: 'shared' }, spec: { clusterIP: 'None', selector } });
  return env.settle();
}

test.each([
  { team: 'a' },
  { 'muster/managed-by': 'trainjob-operator' },
  { 'jobset.sigs.k8s.io/replicatedjob-name': 'node' },
])("a job uses the user's Service that selects %j", (selector) => {
  const env = besideService(selector);
  expect(env.pods).toHaveLength(2);
  expect(env.all('services').map(({ spec }) => spec.selector)).toEqual([selector]);
});

test.each([{ team: 'b' }, { 'jobset.sigs.k8s.io/jobset-name': 'other' }])(
  'a job waits for a Service that selects %j to go, and then makes its own',
  (selector) => {
    const env = besideService(selector);
    expect(env.pods).toEqual([]);
    expect(env.record.waits).toEqual([
      expect.stringMatching(/^Service shared already exists.*selects muster\/managed-by=trainjob-operator/),
    ]);
    env.sandbox.remove(Services, 'shared');
    expect(env.wait(60).pods).toHaveLength(2);
    expect(env.all('services')[0].spec.selector).toEqual({ 'jobset.sigs.k8s.io/jobset-name': 'j' });
  },
);
