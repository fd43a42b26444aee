import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { CHART, installChart } from '@muster/chart';
import { type Cluster, startControlPlane } from '@muster/local-cluster';

jest.setTimeout(600_000);

const CRD = 'mpijobs.kubeflow.org';
const V2BETA1 = { mpiJobVersion: 'v2beta1' };

// Each test continues from the state that the previous one left.
describe.each(['helm', 'helm3'] as const)("with %s, MPIJob's version", (helm) => {
  let cluster: Cluster;
  let theirs: string;
  beforeAll(async () => void (cluster = await startControlPlane()));
  afterAll(() => cluster?.stop());

  const kubectl = (line: string, ...more: string[]) => cluster.kubectl([...line.split(' '), ...more]);
  const crd = () =>
    kubectl(
      `get crd ${CRD}`,
      '--output=jsonpath={.spec.versions[*].name} {.metadata.uid} {.metadata.generation}',
    );
  const install = (trainingOperator: object = {}, more: object = {}) =>
    installChart(cluster, {
      helm,
      values: {
        trainingOperator: { kinds: ['JAXJob', 'MPIJob'], ...trainingOperator },
        rssOperator: { enabled: false },
        ...more,
      },
    });

  /** Like mpi-operator's, it has none of Helm's annotations. */
  async function replaceCrd(): Promise<void> {
    await kubectl(`delete crd ${CRD}`);
    await kubectl('create --filename', join(CHART, 'files/mpijob-v2beta1.generated.yaml'));
    await kubectl(`annotate crd ${CRD} helm.sh/resource-policy-`);
    theirs = await crd();
  }

  test('changes only once the CRD has been deleted, even if the release installed it', async () => {
    await install(V2BETA1);
    const before = await crd();
    expect(before).toMatch(/^v2beta1 /);
    await expect(install()).rejects.toThrow(/mpiJobVersion is v1, .* serves v2beta1.*kubectl delete crd/);
    // `helm template` cannot see the cluster, and the API server then refuses the change.
    await expect(kubectl('apply --filename', join(CHART, 'files/crds.generated.yaml'))).rejects.toThrow(
      'storedVersions',
    );
    expect(await crd()).toBe(before);

    await kubectl('delete crds --all');
    await install();
    expect(await crd()).toMatch(/^v1 /);
    for (const installsCrds of [true, false])
      await expect(install(V2BETA1, { crds: { install: installsCrds } })).rejects.toThrow(
        /mpiJobVersion is v2beta1, .* serves v1/,
      );
  });

  test("an upgrade does not delete a CRD that has replaced the release's own", async () => {
    await replaceCrd();
    const advice = `kubectl annotate crd ${CRD} helm.sh/resource-policy=keep`;
    await expect(install(V2BETA1)).rejects.toThrow(advice);
    // Version 0.1.0 did not list its CRDs.
    await kubectl('annotate deployments --all --namespace=muster-system muster/crds-');
    await expect(install({ kinds: ['JAXJob'] })).rejects.toThrow(advice);

    await kubectl(advice.replace('kubectl ', ''));
    await install({ kinds: ['JAXJob'] });
    await kubectl(`annotate crd ${CRD} helm.sh/resource-policy-`);
    expect(await crd()).toBe(theirs);
  });

  test('beside mpi-operator, a release leaves MPIJob alone or says how to take it over', async () => {
    await kubectl('create deployment mpi --image=mirror:5000/mpioperator/mpi-operator:0.8.2');
    await expect(install()).rejects.toThrow(
      /mpiJobVersion=v2beta1, and if mpi-operator runs.*take it out of/,
    );
    await expect(install(V2BETA1)).rejects.toThrow('mpi-operator runs as the Deployment default/mpi');
    await install({}, { crds: { install: false } });
    expect(await install({ ...V2BETA1, mpiPaused: true })).toContain('takeover --only mpi-operator');

    await kubectl('scale deployment mpi --replicas=0');
    // This is the command that a takeover prints.
    const set = '--set=paused=false,trainingOperator.mpiPaused=inherit';
    await installChart(cluster, { helm, args: ['--reset-values=false', '--reuse-values', set] });
    const deployment = 'deployment/muster-training-operator-mpijob --namespace=muster-system';
    expect(await kubectl(`get ${deployment} --output=jsonpath={.spec.replicas}`)).toBe('2');
    expect(await crd()).toBe(theirs);
  });

  const flags = (...args: string[]) => ({ args });
  const variable = (source: object) => ({ env: [{ name: 'KUBEFLOW_NAMESPACE', ...source }] });
  const dryRun = (values: object) => installChart(cluster, { helm, values, args: ['--dry-run=server'] });
  const outcomeOf = (values: object) => dryRun(values).then(() => 'allowed', String);

  test.each([
    ['allowed', 'team', flags('--namespace=other', '--lock-namespace=team')],
    ['allowed', 'team', flags('-namespace', 'other')],
    ['allowed', 'team', variable({ value: 'other' })],
    ['refused', '', flags('--namespace=other')],
    ['refused', 'team', flags('--namespace=other', '--namespace', 'team')],
    ['refused', 'team', { ...flags('--namespace='), ...variable({ value: 'other' }) }],
    ['refused', 'team', flags('--namespace=$(TEAM)')],
    ['refused', 'team', variable({ value: '' })],
    ['refused', 'team', variable({ valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } })],
  ])(
    'v2beta1 is %s with watchNamespace=%s beside an mpi-operator with %j',
    async (outcome, watchNamespace, container) => {
      const containers = [{ name: 'main', image: 'mpi-operator', ...container }];
      const patch = { spec: { replicas: 1, template: { spec: { containers } } } };
      await kubectl('patch deployment mpi --type=merge --patch', JSON.stringify(patch));
      expect(await outcomeOf({ watchNamespace, trainingOperator: V2BETA1 })).toContain(
        outcome === 'allowed' ? outcome : 'mpi-operator runs as the Deployment default/mpi',
      );
    },
  );

  test('either version is refused while the CRD serves both, unless MPIJob is left out', async () => {
    await kubectl('delete deployment mpi');
    const schema = { openAPIV3Schema: { type: 'object' } };
    const add = {
      op: 'add',
      path: '/spec/versions/-',
      value: { name: 'v1', served: true, storage: false, schema },
    };
    await kubectl(`patch crd ${CRD} --type=json --patch`, JSON.stringify([add]));
    for (const values of [{}, { crds: { install: false } }, { trainingOperator: V2BETA1 }])
      expect(await outcomeOf(values)).toContain('the operator would run no MPIJob');
    expect(await outcomeOf({ trainingOperator: { kinds: ['JAXJob'] } })).toBe('allowed');
  });
});
