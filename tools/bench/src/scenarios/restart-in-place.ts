import { setTimeout as sleep } from 'node:timers/promises';
import { FakeKubelet, LogServer, runPods, TrainingRuntime } from '@muster/fake-kubelet';
import { Pods } from '@muster/kube-client';
import { kubeletCredentials } from '@muster/local-cluster';
import { BenchError } from '../bench-error.ts';
import { killWithScope, launchMuster } from '../contenders/operators.ts';
import { type BenchEnv, type Scope, startBenchEnv, withScope } from '../env/bench-env.ts';
import { describeSample, type MeasureName, type Sample } from '../measure/measures.ts';
import { usageOf } from '../measure/usage.ts';
import { RequestLog } from '../production/request-log.ts';
import { resultsOf } from '../report/results.ts';
import { runRounds } from '../rounds.ts';
import { untilCounted } from '../work/job-status.ts';
import { count, NAMESPACE } from '../work/jobs.ts';
import { IN_PLACE, RECREATING, type Strategy } from '../work/strategies.ts';
import { submit } from '../work/writes.ts';
import type { Part } from './scenario.ts';

const USER = 'training-operator';
const MEASURES: readonly MeasureName[] = [
  'seconds',
  'writes',
  'logRequests',
  'cpuSeconds',
  'serverCpuSeconds',
];
const TIMEOUT_MS = 10 * 60_000;

/** From the crash of one rank of a large job until the fake kubelet has started every rank's next attempt. */
export const restartInPlace: Part = {
  name: 'restart-in-place',
  async run({ rounds, replicas }, signal) {
    const title = `A restart of ${count(replicas)} ranks, in place and by re-creating their pods`;
    console.error(title);
    const entries = [RECREATING, IN_PLACE].map((strategy) => ({ ...strategy, isBaseline: false }));
    const series = await runRounds(entries, rounds, async (entry, round) => {
      const sample = await withScope(signal, (scope) => measure(entry, replicas, scope));
      console.error(`  round ${round} of ${rounds}, ${entry.name}: ${describeSample(sample, MEASURES)}`);
      return { sample };
    });
    return [resultsOf({ name: this.name, title, targets: [] }, series, MEASURES)];
  },
};

async function measure({ name, annotations }: Strategy, replicas: number, scope: Scope): Promise<Sample> {
  const { signal, defer } = scope;
  const log = new RequestLog(USER);
  defer(() => log.remove());
  const env = await startBenchEnv(scope, { apiServerArgs: log.apiServerArgs });
  const { cluster, client } = env;
  const { runtime, errors } = await playKubelet(env, scope);
  const kubeconfig = await cluster.kubeconfigFor(USER, ['system:masters']);
  const operator = killWithScope(await launchMuster({ ...cluster, kubeconfig }, { signal }), scope);
  const params = { name: 'large', replicas, annotations };
  await submit(client, [params], signal);
  await untilCounted(client, params, 'active', signal);
  await log.untilQuiet(signal);

  const uids = async () =>
    (await client.list(Pods, { namespace: NAMESPACE, signal })).map(({ metadata }) => metadata.uid);
  const cpu = () =>
    [operator.pid, cluster.pidOf('kube-apiserver')].map((pid) => usageOf(pid ?? NaN)?.cpuSeconds);
  const oldUids = new Set(await uids());
  const started = new Set<string>();
  let end = NaN;
  runtime.on('start', (pod, attempt) => {
    if (attempt === 2 && started.add(pod).size === replicas) end = performance.now();
  });

  const [earlierRequests, cpuBefore, start] = [log.read().length, cpu(), performance.now()];
  const victim = 'large-worker-0';
  await runtime.crash(victim, 137);
  // A kubelet's first restart of a container is immediate. A pod that is about to be deleted is left as it is.
  if (name === IN_PLACE.name) await runtime.restartContainer(victim);
  while (Number.isNaN(end)) {
    if (errors.length > 0) throw errors[0];
    if (performance.now() - start > TIMEOUT_MS)
      throw new BenchError(`${name}: only ${started.size} of ${replicas} ranks started again`);
    const exitCause = await Promise.race([sleep(100, undefined, { signal }), operator.exitCause]);
    if (exitCause !== undefined) throw new BenchError(`The operator ended early: ${exitCause}`);
  }
  await log.untilQuiet(signal);
  const [cpuSeconds, serverCpuSeconds] = cpu().map(
    (after, index) => after && after - (cpuBefore[index] ?? 0),
  );

  const kept = (await uids()).filter((uid) => oldUids.has(uid)).length;
  if (kept !== (name === IN_PLACE.name ? replicas : 0))
    throw new BenchError(`${name} kept ${kept} of ${replicas} pods`);
  const requests = log.read().slice(earlierRequests);
  const counted = (pattern: RegExp) => requests.filter(({ key }) => pattern.test(key)).length;
  return {
    seconds: (end - start) / 1000,
    writes: counted(/^(create|update|patch|delete)/),
    logRequests: counted(/^get pods\/log/),
    cpuSeconds,
    serverCpuSeconds,
  };
}

async function playKubelet({ cluster, client }: BenchEnv, { signal, defer }: Scope) {
  const kubelet = new FakeKubelet(client, { signal });
  const logs = await LogServer.start(kubelet, kubeletCredentials(cluster));
  defer(() => logs.close());
  const runtime = new TrainingRuntime(kubelet, logs);
  const watcher = runPods(kubelet, runtime, NAMESPACE);
  defer(() => watcher.close());
  return { runtime, errors: watcher.errors };
}
