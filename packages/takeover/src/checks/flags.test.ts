import { expect, test } from '@jest/globals';
import { deploymentOf } from '../installation/deployments.fixture.ts';
import { compareFlags } from './flags.ts';

const muster = (args = [], more = {}) =>
  deploymentOf({
    name: 'muster',
    metadata: { labels: { 'app.kubernetes.io/name': 'muster' } },
    container: { args, ...more },
  });

function compare(container, ...musters) {
  const old = deploymentOf({ name: 'go', container: { command: ['/manager'], ...container } });
  return compareFlags(old, musters.length > 0 ? musters : [muster()]).map(
    ({ severity, message }) => `${severity}: ${message}`,
  );
}

test('flags that affect no pod may differ, and so may their spelling', () => {
  const args = ['-gang-scheduler-name', 'volcano', '--kube-api-qps=50', '--zap-log-level=2'];
  expect(compare({ args }, muster(['--gang-scheduler-name=volcano', '--leader-elect=true']))).toEqual([]);
});

test.each([
  [{ args: ['--gang-scheduler-name=volcano'] }, 'risk: --gang-scheduler-name is none, but volcano'],
  [
    { command: ['/manager', '--pytorch-init-container-image=a'] },
    'warning: --pytorch-init-container-image is alp',
  ],
  [
    { args: ['--pytorch-init-container-max-tries=7'] },
    'warning: --pytorch-init-container-max-tries is 100, but 7',
  ],
  [{ args: ['--mpi-kubectl-delivery-image=$(I)'], env: [{ name: 'I', value: 'mine' }] }, 'latest, but mine'],
  [
    { volumeMounts: [{ mountPath: '/etc/config' }] },
    'template-file is none, but /etc/config/initContainer.yaml',
  ],
  [
    { env: [{ name: 'CUSTOM_CLUSTER_DOMAIN', value: 'lab' }] },
    'warning: CUSTOM_CLUSTER_DOMAIN is none, but lab',
  ],
  [
    { env: [{ name: 'KUBEFLOW_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }] },
    'warning: --namespace is none, but ns',
  ],
  [{ args: ['--enable-scheme=tfjob'] }, 'warning: its --enable-scheme lacks PyTorchJob'],
  [{ command: ['sh', '-c', 'exec /manager'] }, 'risk: its flags cannot be compared'],
])('reports %j', (container, words) => {
  expect(compare(container)).toEqual([expect.stringContaining(words)]);
});

test('the kinds of several Deployments are added up', () => {
  const args = ['--enable-scheme=tfjob', '--enable-scheme=jaxjob'];
  expect(compare({ args }, muster([args[0]]), muster([args[1]]))).toEqual([]);
  expect(compare({ args }, muster([args[0]]))).toEqual(["warning: Muster's --enable-scheme lacks JAXJob"]);
});
