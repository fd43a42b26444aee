import { expect, test } from '@jest/globals';
import { webhookFlags } from '@muster/admission-webhook';
import { parseFlags } from '@muster/controller-runtime';
import { frameworks, mpiV2beta1, trainingFlags, trainingRules } from '@muster/training-job-controller';
import { flattenRules, render } from './rendered.fixture.ts';

const [MPI, OTHERS, WEBHOOK] = ['training-operator-mpijob', 'training-operator', 'webhook-server'].map(
  (suffix) => `muster-${suffix}`,
);
const v2beta1 = (trainingOperator = {}, more = {}) =>
  render({ trainingOperator: { mpiJobVersion: 'v2beta1', ...trainingOperator }, ...more });
const versionsIn = (objects) =>
  objects
    .filter(({ metadata }) => metadata.name === 'mpijobs.kubeflow.org')
    .map(({ spec }) => spec.versions.map(({ name }) => name));
const resourcesIn = (permissions) => permissions.map((line) => line.split(' ')[0]);
const ONLY_V1 = ['pods/exec', 'roles', 'rolebindings', 'serviceaccounts'];
const ONLY_V2BETA1 = ['secrets', 'jobs'];

test('a release that has no such value runs v1, is told to run nothing else, and may not read Secrets', async () => {
  const values = { crds: { install: true }, trainingOperator: { mpiJobVersion: null } };
  const { objects, argsOf, permissionsOf, names } = await render(values);
  expect(versionsIn(objects)).toEqual([['v1']]);
  expect(names('Deployment')).not.toContain(MPI);
  for (const name of [OTHERS, WEBHOOK]) expect(argsOf(name)).toContain('--mpi-job-version=v1');
  expect(resourcesIn(permissionsOf(OTHERS))).toEqual(expect.arrayContaining(ONLY_V1));
  expect(resourcesIn(permissionsOf(OTHERS)).filter((each) => ONLY_V2BETA1.includes(each))).toEqual([]);
});

test('v2beta1 gets its CRD, and a Deployment that alone may use Secrets and Jobs', async () => {
  const { objects, argsOf, permissionsOf } = await v2beta1(
    { gangScheduler: 'volcano' },
    { crds: { install: true } },
  );
  expect(versionsIn(objects)).toEqual([['v2beta1']]);
  expect(parseFlags(trainingFlags, argsOf(MPI)).values).toMatchObject({
    'enable-scheme': ['MPIJob'],
    'mpi-job-version': 'v2beta1',
    'gang-scheduling': 'volcano',
  });
  expect(argsOf(OTHERS)).not.toContain('--enable-scheme=MPIJob');
  expect(parseFlags(webhookFlags, argsOf(WEBHOOK)).values).toMatchObject({
    'enable-scheme': expect.arrayContaining(['MPIJob']),
    'mpi-job-version': 'v2beta1',
  });

  expect(permissionsOf(MPI)).toEqual(flattenRules(trainingRules([mpiV2beta1])));
  expect(permissionsOf(OTHERS)).toEqual(
    flattenRules(trainingRules(frameworks.filter(({ kind }) => kind.kind !== 'MPIJob'))),
  );
  expect(resourcesIn(permissionsOf(MPI))).toEqual(expect.arrayContaining(ONLY_V2BETA1));
  expect(resourcesIn(permissionsOf(MPI)).filter((each) => ONLY_V1.includes(each))).toEqual([]);

  const edit = objects.find(({ metadata }) => metadata.name === 'muster-edit.muster-system');
  expect(resourcesIn(flattenRules(edit.rules)).filter((each) => !/jobs|shuffle/.test(each))).toEqual([]);
  expect(flattenRules(edit.rules)).toContain('mpijobs kubeflow.org create *');
});

test('with v2beta1 and CRDs that are installed separately, no other kind needs its CRD', async () => {
  const { argsOf } = await v2beta1();
  const choice = (name) => argsOf(name).filter((arg) => /enable-scheme|mpi-job-version/.test(arg));
  expect(choice(OTHERS)).toEqual(['--mpi-job-version=v1']);
  expect(choice(MPI)).toEqual(['--enable-scheme=MPIJob', '--mpi-job-version=v2beta1']);
});

test.each([
  [{ kinds: ['MPIJob'] }, [MPI]],
  [{ kinds: ['JAXJob', 'MPIJob'], deploymentPerKind: true }, [MPI, `${OTHERS}-jaxjob`]],
  [{ kinds: ['JAXJob'] }, [OTHERS]],
])('with %j the operators are %j', async (values, operators) => {
  const { names } = await v2beta1(values);
  expect(names('Deployment').filter((name) => name.includes('training'))).toEqual(operators);
});

test("MPIJob's gang scheduler and cluster domain are its own", async () => {
  const values = { gangScheduler: 'volcano', mpiGangScheduler: '', mpiClusterDomain: 'lab.example' };
  const { argsOf, permissionsOf } = await v2beta1(values);
  const own = (name) => argsOf(name).filter((arg) => /gang|domain/.test(arg));
  expect(own(MPI)).toEqual(['--cluster-domain=lab.example']);
  expect(own(OTHERS)).toEqual(['--gang-scheduler-name=volcano']);
  expect(resourcesIn(permissionsOf(MPI))).not.toContain('podgroups');
});

test.each([
  { paused: false, mpiPaused: true, running: [OTHERS, WEBHOOK] },
  { paused: true, mpiPaused: false, running: [MPI] },
  { paused: true, mpiPaused: 'inherit', running: [] },
])('with paused $paused and mpiPaused $mpiPaused, only $running run and have alerts', async (each) => {
  const { paused, mpiPaused, running } = each;
  const { deployments, objects, argsOf } = await v2beta1(
    { mpiPaused },
    { paused, rssOperator: { enabled: false }, monitoring: { serviceMonitor: true, alerts: true } },
  );
  expect(deployments.filter(({ spec }) => spec.replicas > 0).map(({ metadata }) => metadata.name)).toEqual(
    running,
  );
  const { rules } = objects.find(({ kind }) => kind === 'PrometheusRule').spec.groups[0];
  expect(rules.filter(({ alert }) => alert === 'MusterDown').map(({ labels }) => labels.deployment)).toEqual(
    running,
  );
  expect(argsOf(WEBHOOK).includes('--enable-scheme=MPIJob')).toBe(running.includes(MPI));
});
