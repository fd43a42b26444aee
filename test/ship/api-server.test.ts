import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { CHART, type ChartOptions, installChart, uninstallChart } from '@muster/chart';
import { type Cluster, startControlPlane } from '@muster/local-cluster';

jest.setTimeout(600_000);

const UPSTREAM = fileURLToPath(new URL('../../../shared/corpus/crds', import.meta.url));
const OURS = join(CHART, 'files/crds.generated.yaml');
const JOB = fileURLToPath(new URL('../../docs/examples/jax.yaml', import.meta.url));

let cluster: Cluster;
beforeEach(async () => void (cluster = await startControlPlane()));
afterEach(() => cluster?.stop());

const kubectl = (line: string, ...more: string[]) => cluster.kubectl([...line.split(' '), ...more]);
const each = async (what: string, path: string) =>
  (await kubectl(`get ${what}`, `--output=jsonpath={range .items[*]}${path}{"\\n"}{end}`)).trim().split('\n');
const crds = () => each('crds', '{.metadata.uid} {.metadata.generation}');

async function createJob(): Promise<string[]> {
  await kubectl('wait crd/jaxjobs.kubeflow.org --for=jsonpath={.status.acceptedNames.kind}=JAXJob');
  await kubectl('wait crd/jaxjobs.kubeflow.org --for=condition=Established');
  await kubectl('create --filename', JOB);
  return each('jaxjobs', '{.metadata.uid}');
}

describe.each(['helm', 'helm3'] as const)('with %s', (helm) => {
  const install = (values: object = {}, more: ChartOptions = {}) =>
    installChart(cluster, { helm, values, ...more });

  test('the release fits its Secret, and no change of values or uninstall removes a CRD', async () => {
    await install();
    const [stored = ''] = await each('secrets --namespace=muster-system', '{.data.release}');
    // Half of the limit, to leave room for the schema to grow.
    expect(Buffer.from(stored, 'base64').length).toBeLessThan(2 ** 19);
    const [before, jobs] = [await crds(), await createJob()];
    expect(before).toHaveLength(8);

    await install({ trainingOperator: { kinds: ['TFJob'] }, rssOperator: { enabled: false } });
    await install();
    await uninstallChart(cluster, { helm });
    expect(await crds()).toEqual(before);
    expect(await each('jaxjobs', '{.metadata.uid}')).toEqual(jobs);
  });

  test(`it installs over ${existsSync(UPSTREAM) ? "the Go operators'" : "another's"} CRDs and leaves them alone`, async () => {
    await kubectl('create --filename', existsSync(UPSTREAM) ? UPSTREAM : OURS);
    const before = await crds();
    const service = { namespace: 'default', name: 'kubernetes' };
    const webhooks = [
      { name: 'a.b.c', clientConfig: { service }, admissionReviewVersions: ['v1'], sideEffects: 'None' },
    ];
    const kind = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
    const register = (name: string) =>
      cluster.kubectl(['create', '--filename=-'], {
        input: JSON.stringify({ ...kind, metadata: { name }, webhooks }),
      });

    await register('rss-webhook');
    await expect(install()).rejects.toThrow(
      /rss-webhook already calls the Service default.kubernetes.*paused=true/,
    );
    // A Go operator beside Muster would run every job a second time, so this is refused even with no webhook of ours.
    await register('validator.training-operator.kubeflow.org');
    await expect(
      install({ rssOperator: { enabled: false }, webhookServer: { enabled: false } }),
    ).rejects.toThrow('validator.training-operator.kubeflow.org already calls the Service');
    await install({ paused: true });
    expect(await each('deployments --namespace=muster-system', '{.spec.replicas}')).toEqual(['0', '0', '0']);
    await uninstallChart(cluster, { helm });
    expect(await crds()).toEqual(before);
  });
});

test("the plain manifests apply, pass the restricted profile, and extend Kubernetes' roles", async () => {
  await kubectl('create namespace muster-system');
  await kubectl('label namespace muster-system pod-security.kubernetes.io/enforce=restricted');
  await expect(kubectl('run lax --image=busybox --namespace=muster-system')).rejects.toThrow(
    'violates PodSecurity',
  );
  await kubectl('apply --filename', OURS);
  await kubectl('apply --kustomize', join(CHART, 'plain'));
  await kubectl(
    'wait deployments --all --namespace=muster-system --for=jsonpath={.status.replicas}=2 --timeout=120s',
  );

  for (const role of ['view', 'edit']) {
    await kubectl(`create rolebinding ${role} --clusterrole=${role} --user=${role}`);
    await kubectl(
      `wait clusterrole/${role} --for=jsonpath={.rules[?(@.resources[0]=="jaxjobs/status")].verbs[0]}`,
    );
  }
  const jobs = await createJob();
  await kubectl('get jaxjob/jax --as=view');
  await expect(kubectl('delete jaxjob/jax --as=view')).rejects.toThrow('Forbidden');
  await kubectl('delete jaxjob/jax --dry-run=server --as=edit');
  await expect(
    kubectl('patch jaxjob/jax --subresource=status --type=merge --patch={} --as=edit'),
  ).rejects.toThrow('Forbidden');

  await kubectl('delete --kustomize', join(CHART, 'plain'));
  expect(await each('jaxjobs', '{.metadata.uid}')).toEqual(jobs);
});
