import { appCommand, CommandError, run } from '@muster/local-cluster';
import { createSparkConfigMap, type SparkApplication, startSparkApplication } from '@muster/uniffle-stand-in';
import type { Run } from '../target/target.ts';
import { say } from '../terminal.ts';
import { SERVICE } from './status-printer.ts';
import {
  findListed,
  isReady,
  serverName,
  startUpgrade,
  tryToDelete,
  type UpgradeEnv,
} from './upgrade-steps.ts';

const NUMBERS = 100_000;

/**
 * Upgrades the servers while Spark applications have data on them, and resolves to whether each kept its data. Each
 * application starts while the one before it holds up a drain, so there is never a moment without shuffle data.
 */
export async function upgradeUnderSpark(env: UpgradeEnv, { signal }: Run): Promise<boolean> {
  const { node, printer } = env;
  const start = async () => {
    printer.print('Starting a Spark application from docs/examples/spark/job.yaml');
    const application = await startSparkApplication(node, {
      namespace: SERVICE.namespace,
      numbers: NUMBERS,
      signal,
    });
    printer.print(`Spark application ${application.id} has written its shuffle, and waits`);
    return application;
  };
  const drainWaits = (pod: string) =>
    printer.until(
      `the drain of ${pod}`,
      (status) =>
        isReady(status) ||
        status.drains?.some((drain) => drain.pod === pod && drain.step === 'Emptying' && drain.applications),
    );

  await printer.until('the shuffle service to be ready', isReady);
  await printer.until('the servers to register', () => bothAreListed(env));
  await createSparkConfigMap(node, SERVICE.namespace);
  const first = await start();

  await startUpgrade(env);
  await drainWaits(serverName(1));
  await tryToDelete(env, serverName(1));
  const second = await start();
  for (const command of ['status', 'why']) await showMuster(env, command);
  if (!(await finish(env, first))) return false;

  await drainWaits(serverName(0));
  if (!(await finish(env, second))) return false;
  await printer.until('the upgrade to finish', isReady);
  return true;
}

async function bothAreListed(env: UpgradeEnv): Promise<boolean> {
  return Boolean((await findListed(env, serverName(0))) && (await findListed(env, serverName(1))));
}

async function finish({ printer }: UpgradeEnv, application: SparkApplication): Promise<boolean> {
  const { succeeded, sums, fetchFailures, stageRetries } = await application.finish();
  printer.print(
    `Spark application ${application.id} has ${succeeded ? 'read its shuffle again' : 'failed'}: ` +
      `sums ${sums.join(' and ')}, ${fetchFailures} fetch failures, ${stageRetries} stage retries`,
  );
  return succeeded && fetchFailures === 0 && stageRetries === 0;
}

async function showMuster({ node }: UpgradeEnv, command: string): Promise<void> {
  const args = [command, `rss/${SERVICE.name}`];
  const output = await run([
    ...appCommand('kubectl-muster'),
    ...args,
    `--kubeconfig=${node.kubeconfig}`,
  ]).catch((error: unknown) => {
    // `why` exits with 2 while applications hold up a drain. The error then has what it printed.
    if (error instanceof CommandError) return error.stderr;
    throw error;
  });
  say(`\n$ kubectl muster ${args.join(' ')}\n${output.trimEnd()}\n`);
}
