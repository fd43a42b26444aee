import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { NodeCluster } from '@muster/local-cluster';
import { parseEventLog, type SparkRecord } from './event-log.ts';

const example = (name: string) =>
  fileURLToPath(new URL(`../../../../../docs/examples/spark/${name}`, import.meta.url));

/** The limit only has to catch a hang, on a machine that may be very busy. */
const LIMIT_MS = 300_000;

export type SparkHost = Pick<NodeCluster, 'directory' | 'share' | 'kubectl'>;

export interface SparkOptions {
  readonly namespace: string;
  /** The application adds up the numbers from 1 to this. */
  readonly numbers: number;
  readonly signal?: AbortSignal;
}

export interface SparkResult extends SparkRecord {
  readonly succeeded: boolean;
  /** The sum from each read of the shuffle that succeeded. */
  readonly sums: readonly number[];
}

/** A run of the example's Job, which has written its shuffle, has read it once, and waits. */
export interface SparkApplication {
  /** Spark's id for it. Uniffle's id starts with this. */
  readonly id: string;
  /** Lets it read the shuffle again, and resolves once its pod has ended. */
  finish(): Promise<SparkResult>;
}

const eventLogs = (node: SparkHost, namespace: string) => join(node.directory, `spark-events-${namespace}`);

/** Creates the ConfigMap that the Job mounts. It has the example's files, with the settings for counting failures added. */
export async function createSparkConfigMap(node: SparkHost, namespace: string): Promise<void> {
  const added = {
    'spark.eventLog.enabled': true,
    'spark.eventLog.dir': await node.share(eventLogs(node, namespace), { writable: true }),
    // Spark would otherwise hide a failed task by running it again.
    'spark.task.maxFailures': 1,
  };
  const lines = Object.entries(added).map((entry) => `${entry.join(' ')}\n`);
  const conf = readFileSync(example('spark-defaults.conf'), 'utf8') + lines.join('');
  await node.kubectl([
    ...['create', 'configmap', 'sum', `--namespace=${namespace}`],
    ...[`--from-file=${example('sum.py')}`, `--from-literal=spark-defaults.conf=${conf}`],
  ]);
}

/** Creates `docs/examples/spark/job.yaml`, and resolves once the application waits. Rejects if it ends before that. */
export async function startSparkApplication(
  node: SparkHost,
  options: SparkOptions,
): Promise<SparkApplication> {
  const { namespace, numbers, signal } = options;
  const kubectl = (...args: string[]) => node.kubectl([`--namespace=${namespace}`, ...args]);
  const input = await kubectl(
    ...['set', 'env', '--local', `--filename=${example('job.yaml')}`, '--output=json'],
    ...[`NUMBERS=${numbers}`, 'PAUSE_SECONDS=3600'],
  );
  const create = ['create', `--namespace=${namespace}`, '--filename=-', '--output=jsonpath={.metadata.name}'];
  const job = await node.kubectl(create, { input });

  /** Resolves once the pod has ended, or its log matches. */
  async function waitFor(pattern?: RegExp): Promise<{ phase: string; log: string }> {
    const deadline = Date.now() + LIMIT_MS;
    for (;;) {
      await sleep(2000, undefined, { signal });
      const phase = await kubectl(
        'get',
        'pods',
        `--selector=job-name=${job}`,
        '--output=jsonpath={..status.phase}',
      );
      const log = ['', 'Pending'].includes(phase) ? '' : await kubectl('logs', `job/${job}`);
      if (['Succeeded', 'Failed'].includes(phase) || pattern?.test(log)) return { phase, log };
      if (Date.now() > deadline)
        throw new Error(`The pod of Job ${job} is still ${phase}:\n${log.slice(-4000)}`);
    }
  }

  const waiting = /^Application (\S+) waits/m;
  const { log: start } = await waitFor(waiting);
  const id = waiting.exec(start)?.[1];
  if (!id) throw new Error(`Job ${job} ended before it had read its shuffle:\n${start.slice(-6000)}`);
  return {
    id,
    async finish() {
      await kubectl('exec', `job/${job}`, '--', 'touch', '/tmp/continue');
      const { phase, log } = await waitFor();
      return {
        succeeded: phase === 'Succeeded',
        sums: [...log.matchAll(/^The sum is (\d+)$/gm)].map(([, sum]) => Number(sum)),
        ...parseEventLog(readFileSync(join(eventLogs(node, namespace), id), 'utf8')),
      };
    },
  };
}
