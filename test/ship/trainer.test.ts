import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { CHART, installChart, uninstallChart } from '@muster/chart';
import { type Cluster, eventually, installCrds, startControlPlane } from '@muster/local-cluster';

jest.setTimeout(600_000);

const CRDS = readFileSync(join(CHART, 'files/trainer-crds.generated.yaml'), 'utf8');
const OFF = { enabled: false };
const TORCH = 'clustertrainingruntime/torch-distributed';
const JOBSET_CRD = 'crd/jobsets.jobset.x-k8s.io';
const JOBSET = {
  apiVersion: 'jobset.x-k8s.io/v1alpha2',
  kind: 'JobSet',
  metadata: { name: 'set' },
  spec: {},
};

let cluster: Cluster;
beforeEach(async () => void (cluster = await startControlPlane()));
afterEach(() => cluster?.stop());

const kubectl = (line: string, ...more: string[]) => cluster.kubectl([...line.split(' '), ...more]);
const create = (object: object) =>
  cluster.kubectl(['create', '--filename=-'], { input: JSON.stringify(object) });
const get = async (what: string) => JSON.parse(await kubectl(`get ${what} --output=json`));
const uids = async (what: string) =>
  (await kubectl(`get ${what} --output=jsonpath={.items[*].metadata.uid}`)).split(' ');
const installTrainerCrds = () => installCrds(cluster, CRDS, { serverSide: true });
const createOwnTorch = () =>
  kubectl('create --filename', join(CHART, 'files/runtimes/torch-distributed.yaml'));
const imageOf = async (what: string) =>
  (await get(what)).spec.template.spec.replicatedJobs[0].template.spec.template.spec.containers[0].image;

function register(type: string, prefix: string, service: object, annotations = {}): Promise<string> {
  return create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${type}WebhookConfiguration`,
    metadata: { name: `${prefix}.trainer.kubeflow.org`, annotations },
    webhooks: [
      { name: 'a.b.c', clientConfig: { service }, admissionReviewVersions: ['v1'], sideEffects: 'None' },
    ],
  });
}

/** A CRD that takes any object with these fields in its spec. */
function crdWith(group: string, version: string, kind: string, fields: object): object {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties: fields } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  };
}

describe.each(['helm', 'helm3'] as const)('with %s', (helm) => {
  // No pod runs on a control plane, so only a paused release can be waited for.
  const install = (more: object = {}, values: object = {}, args = ['--wait']) =>
    installChart(cluster, {
      helm,
      args,
      values: {
        paused: true,
        trainingOperator: OFF,
        rssOperator: OFF,
        ...values,
        trainJobOperator: { enabled: true, ...more },
      },
    });

  test('one install gives the CRDs and the runtimes, which an upgrade changes and an uninstall keeps', async () => {
    // With every other kind too, this is the largest release.
    await install({ jobSetCrd: true }, { trainingOperator: {}, rssOperator: {} });
    const [{ data }] = (await get('secrets --namespace=muster-system')).items;
    expect(Buffer.from(data.release, 'base64').length).toBeLessThan(2 ** 19);
    expect(await uids('clustertrainingruntimes')).toHaveLength(8);
    await expect(create(JOBSET)).rejects.toThrow('JobSet is not installed in this cluster');

    const annotations = { 'torch-distributed': { 'muster/backoff-limit': 3 } };
    const changed = { runtimes: { images: { torch: 'example.com/torch:1' }, annotations } };
    await install(changed);
    expect(await imageOf(TORCH)).toBe('example.com/torch:1');
    expect((await get(TORCH)).metadata.annotations).toMatchObject({ 'muster/backoff-limit': '3' });

    const before = await uids('crds,clustertrainingruntimes');
    await install(changed);
    await install();
    expect(await imageOf(TORCH)).toMatch(/^pytorch\/pytorch:/);
    expect((await get(TORCH)).metadata.annotations['muster/backoff-limit']).toBeUndefined();
    await uninstallChart(cluster, { helm });
    expect(await uids('crds,clustertrainingruntimes')).toEqual(before);
  });

  test("an upgrade can turn it on, and never deletes or overwrites what has replaced the chart's objects", async () => {
    await install(OFF, { trainingOperator: { kinds: ['JAXJob'] } });
    await install({ jobSetCrd: true });
    await install({ jobSetCrd: true });

    await kubectl(`delete ${TORCH}`);
    await createOwnTorch();
    await expect(install({ jobSetCrd: true })).rejects.toThrow(
      'kubectl annotate clustertrainingruntime torch-distributed helm.sh/resource-policy=keep',
    );
    await kubectl(`annotate ${TORCH} helm.sh/resource-policy=keep`);
    await cluster.kubectl(['apply', '--server-side', '--force-conflicts', '--filename=-'], {
      input: JSON.stringify(crdWith('jobset.x-k8s.io', 'v1alpha2', 'JobSet', {})),
    });
    const before = await get(`${TORCH} ${JOBSET_CRD}`);
    await install({ jobSetCrd: true });
    expect(await get(`${TORCH} ${JOBSET_CRD}`)).toEqual(before);
  });

  test('if the hook has not run, the next upgrade gives the runtimes', async () => {
    await install({}, {}, ['--wait', '--no-hooks']);
    await eventually('the kind to be served', async () =>
      expect(await kubectl('get clustertrainingruntimes')).toBe(''),
    );
    await install();
    expect(await uids('clustertrainingruntimes')).toHaveLength(8);
  });

  test('it is refused beside Trainer, and leaves alone what Trainer has left', async () => {
    await installTrainerCrds();
    await createOwnTorch();
    await kubectl('create namespace kubeflow-system');
    await kubectl('create configmap kubeflow-trainer-public --namespace=kubeflow-system');
    await kubectl(
      'create deployment manager --namespace=kubeflow-system --image=ghcr.io/kubeflow/trainer/trainer-controller-manager:v2.3.0',
    );
    const service = { namespace: 'kubeflow-system', name: 'manager' };
    await register('Validating', 'validator', service);
    await register('Mutating', 'defaulter', service);
    const theirs = () =>
      get(
        `crd/trainjobs.trainer.kubeflow.org ${TORCH} configmap/kubeflow-trainer-public --namespace=kubeflow-system`,
      );
    const before = await theirs();

    await install(OFF, { trainingOperator: { kinds: ['JAXJob'] } });
    for (const problem of [
      'runs as the Deployment kubeflow-system/manager',
      'webhooks are still registered',
    ]) {
      await expect(install({}, { paused: false })).rejects.toThrow(problem);
      const refusal = await install().then(() => '', String);
      expect(refusal).toContain(problem);
      // The command that the message gives must be the fix.
      await kubectl(/`kubectl ([^`]+)`/.exec(refusal)?.[1] ?? '');
    }
    const notes = await install({ runtimes: { images: { torch: 'example.com/torch:1' } } });
    expect(notes).toContain('does not apply to them: torch-distributed.');
    expect(await uids('clustertrainingruntimes')).toHaveLength(8);
    await uninstallChart(cluster, { helm });
    expect(await theirs()).toEqual(before);
  });
});

const values = { trainingOperator: OFF, rssOperator: OFF, trainJobOperator: { enabled: true } };
const install = () => installChart(cluster, { values });

test('the CRD of an older Trainer is refused', async () => {
  await create(
    crdWith('trainer.kubeflow.org', 'v1alpha1', 'TrainJob', { podTemplateOverrides: { type: 'object' } }),
  );
  await expect(install()).rejects.toThrow('is from a Trainer older than 2.2');
});

test("the webhook of this release is not taken for Trainer's, and a second release is refused beside it", async () => {
  await installTrainerCrds();
  await install();
  const service = { namespace: 'muster-system', name: 'muster-webhook-server' };
  await register('Validating', 'validator', service, { 'muster/registration': 'digest' });
  await install();
  await expect(installChart(cluster, { release: 'second', values })).rejects.toThrow(
    'another release of Muster runs TrainJobs, with the Service muster-system/muster-webhook-server',
  );
});

test('a user with `edit` in one namespace may do what the SDK does, and may not change a shared runtime', async () => {
  await installTrainerCrds();
  expect(await install()).toContain('KUBEFLOW_SYSTEM_NAMESPACE=muster-system');
  await kubectl('create namespace kubeflow-system');
  expect(await install()).not.toContain('KUBEFLOW_SYSTEM_NAMESPACE');
  await kubectl('create rolebinding edit --clusterrole=edit --user=ann');
  await kubectl(
    'wait clusterrole/edit --for=jsonpath={.rules[?(@.resources[0]=="trainjobs/status")].verbs[0]}',
  );

  const { data } = await get('configmap/kubeflow-trainer-public --namespace=kubeflow-system --as=ann');
  expect(data).toEqual({ kubeflow_trainer_version: 'v2.3.0' });
  expect(await uids('clustertrainingruntimes,trainingruntimes,trainjobs --as=ann')).toHaveLength(8);
  expect(await kubectl('auth can-i create trainjobs --as=ann')).toBe('yes\n');
  await expect(kubectl(`delete ${TORCH} --as=ann`)).rejects.toThrow('Forbidden');
  await expect(kubectl('get configmaps --namespace=kubeflow-system --as=ann')).rejects.toThrow('Forbidden');
});
