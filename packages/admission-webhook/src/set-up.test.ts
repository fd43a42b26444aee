import { expect, test } from '@jest/globals';
import { parseFlags, UsageError } from '@muster/controller-runtime';
import { webhookFlags } from './flags.ts';
import { webhookRules } from './rbac.ts';
import { setUpWebhook } from './set-up.ts';

function setUp(line: string, env = {}) {
  const parsed = parseFlags(webhookFlags, line.split(' '));
  if (parsed.kind !== 'run') throw new Error(parsed.kind);
  return setUpWebhook(parsed.values, { env, ownNamespace: undefined });
}

test("Uniffle's command line gives Uniffle's names", () => {
  const settings = setUp('--ignore-rss=false --v=4 -leader-election', { POD_NAMESPACE: 'spark' });
  expect(settings).toMatchObject({
    shuffle: { ignoreLastApps: false },
    listen: { port: 9876 },
    address: { service: { namespace: 'spark', name: 'rss-webhook' } },
    certificates: { secret: { namespace: 'spark', name: 'rss-webhook-certs' } },
  });
  expect(settings.kinds).toHaveLength(8);
});

test.each([
  ['', ['kubeflow.org/v1', 'kubeflow.org/v2beta1']],
  [' --mpi-job-version=v1', ['kubeflow.org/v1']],
  [' --mpi-job-version=v2beta1', ['kubeflow.org/v2beta1']],
])('with --enable-scheme=MPIJob%s it validates %s', (flag, versions) => {
  expect(setUp(`--enable-scheme=MPIJob${flag}`).kinds.map(({ apiVersion }) => apiVersion)).toEqual(versions);
});

test("kubeflow.org alone takes Kubeflow's flags and names", () => {
  expect(setUp('--api-group kubeflow.org --enable-scheme tfjob --webhook-secret-name s')).toMatchObject({
    kinds: [{ kind: 'TFJob' }],
    shuffle: undefined,
    listen: { port: 9443 },
    address: { service: { namespace: 'kubeflow', name: 'training-operator' } },
    certificates: { secret: { name: 's' } },
  });
});

test("an owner is given to its group's configurations", () => {
  expect(setUp('--owner=kubeflow.org=a --owner uniffle.apache.org=b').owners).toEqual({
    'validator.training-operator.kubeflow.org': 'a',
    'rss-webhook': 'b',
  });
});

test.each([
  '--server-cert-file=a',
  '--ca-cert-file=a',
  '--register=false',
  '--url=http://127.0.0.1',
  '--url=https://user@127.0.0.1',
  '--url=https://127.0.0.1?a',
  '--check-period=0',
  '--owner=role',
  '--owner=kubeflow.org=',
  '--certificate-validity=90s',
])('%s is a usage error', (line) => {
  expect(() => setUp(line)).toThrow(UsageError);
});

test('the rules delete nothing, and read no Secret but our own', () => {
  const { cluster, served, own } = webhookRules();
  expect([...cluster, ...served, ...own].flatMap(({ verbs }) => verbs)).not.toContain('delete');
  expect(own.filter(({ resourceNames }) => !resourceNames)).toMatchObject([{ verbs: ['create'] }]);
});

test('validating jobs with a given certificate and registration needs no RBAC permission', () => {
  const rules = webhookRules({ groups: ['kubeflow.org'], secret: false, register: false });
  expect(rules).toEqual({ cluster: [], served: [], own: [] });
});

test("Trainer's group is served only on request, and its owner owns both of its configurations", () => {
  expect(setUp('--v=0').trainJobs).toBeUndefined();
  expect(setUp('--api-group=trainer.kubeflow.org --owner=trainer.kubeflow.org=role')).toMatchObject({
    trainJobs: true,
    kinds: [],
    shuffle: undefined,
    owners: { 'validator.trainer.kubeflow.org': 'role', 'defaulter.trainer.kubeflow.org': 'role' },
  });
});
