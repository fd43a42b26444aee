import { expect, test } from '@jest/globals';
import { templateChart } from './helm.ts';

const errorOf = (setting: string) =>
  templateChart({ args: [`--set=${setting}`] }).then(() => 'accepted', String);

test.each([
  ['watchNamespac=a', 'watchNamespac'],
  ['watchNamespace=A_b', '/watchNamespace'],
  ['paused=yes', '/paused'],
  ['logLevel=loud', '/logLevel'],
  ['image.tag=a b', '/image/tag'],
  ['image.registry=https://example.com', '/image/registry'],
  ['image.pullPolicy=Sometimes', '/image/pullPolicy'],
  ['pods.labels.a=1', '/pods/labels/a'],
  ['pods.labels.a=two words', '/pods/labels/a'],
  ['trainingOperator.replicas=0', '/trainingOperator/replicas'],
  ['trainingOperator.replica=1', "/trainingOperator': additional properties 'replica'"],
  ['trainingOperator.kinds={PytorchJob}', '/trainingOperator/kinds/0'],
  ['trainingOperator.kinds={TFJob,TFJob}', '/trainingOperator/kinds'],
  ['trainingOperator.jobDefaults.muster/restart=job', 'muster/restart'],
  [
    'trainingOperator.jobDefaults.muster/stall-timeout=30min',
    'trainingOperator.jobDefaults: muster/stall-timeout must be off or a duration above zero, such as 90s, 15m or 1h30m, not "30min"',
  ],
  [
    'trainingOperator.extraArgs={--job-default=backoff-limit=-1}',
    'extraArgs: muster/backoff-limit must be off or',
  ],
  ['trainingOperator.extraArgs={--job-default=stall=1m}', 'extraArgs: muster/stall is not a known default'],
  ['trainingOperator.extraArgs={--job-default=1m}', 'write --job-default=KEY=VALUE'],
  ['trainingOperator.extraArgs={--namespace-defaults=false}', 'use trainingOperator.namespaceDefaults'],
  ['trainingOperator.mpiJobVersion=v2', '/trainingOperator/mpiJobVersion'],
  ['trainingOperator.mpiClusterDomain=a b', '/trainingOperator/mpiClusterDomain'],
  ['trainingOperator.mpiPaused=true', 'mpiPaused applies only to MPIJob v2beta1'],
  ['trainingOperator.extraArgs={--mpi-job-version=v2beta1}', 'use trainingOperator.mpiJobVersion'],
  ['trainingOperator.restartWrapper.image=a b', '/trainingOperator/restartWrapper/image'],
  ['trainingOperator.extraArgs={--restart-wrapper-image=a}', 'use trainingOperator.restartWrapper.image'],
  ['rssOperator.resources.limits.memory=1GB', '/rssOperator/resources/limits/memory'],
  ['webhookServer.service.type=NodePort', "'service' not allowed"],
  ['webhookServer.enabled=false', 'webhookServer.enabled must be true while rssOperator.enabled is'],
  [
    'trainingOperator.enabled=false,rssOperator.enabled=false',
    'trainingOperator.enabled and rssOperator.enabled',
  ],
  ['monitoring.alerts=true', 'monitoring.alerts needs monitoring.serviceMonitor'],
  [
    'rssOperator.extraArgs={--namespace=a}',
    'rssOperator.extraArgs must not hold --namespace; use watchNamespace',
  ],
  [
    'trainingOperator.extraArgs={-leader-elect=false}',
    'trainingOperator.extraArgs must not hold --leader-elect',
  ],
])('%s is refused, naming %s', async (setting, words) => {
  expect(await errorOf(setting)).toContain(words);
});
