import type { Application } from '@muster/uniffle-stand-in';
import type { Run } from '../target/target.ts';
import {
  findListed,
  isReady,
  serverName,
  startUpgrade,
  tryToDelete,
  type UpgradeEnv,
} from './upgrade-steps.ts';

/** The last to be upgraded, so that an idle server's drain shows first. */
const BUSY = serverName(0);
/**
 * How long the application keeps its data. It is longer than the example's quiet period, after which an idle server
 * would be deleted.
 */
const HOLD_MS = 10_000;

/** Upgrades the servers while an application has data on one, and resolves to whether it kept that data. */
export async function upgradeUnderLoad(env: UpgradeEnv, { defer }: Run): Promise<boolean> {
  const { printer } = env;
  await printer.until('the shuffle service to be ready', isReady);
  const application = await printer.until('the servers to register', () => startApplication(env));
  defer(() => application.abandon());
  printer.print(`An application has put shuffle data on ${BUSY}`);

  await startUpgrade(env);
  await printer.until(
    `the drain of ${BUSY}`,
    (status) =>
      isReady(status) || status.drains?.some(({ pod, step }) => pod === BUSY && step === 'Emptying'),
  );
  await tryToDelete(env, BUSY);
  const end = Date.now() + HOLD_MS;
  await printer.until('the application to end', () => Date.now() > end);

  const { lost } = await application.finish();
  if (lost.length > 0) return false;
  printer.print('The application has read all of its data back, and ends');
  await printer.until('the upgrade to finish', isReady);
  return true;
}

/** `undefined` while no coordinator offers the server. */
async function startApplication(env: UpgradeEnv): Promise<Application | undefined> {
  // A real application takes seconds to start, so we ask first whether it would get the server.
  const listed = await findListed(env, BUSY);
  if (!listed) return undefined;
  const { address: on, coordinators } = listed;
  return env.uniffle.startApplication({ id: 'demo', network: env.network, coordinators, on });
}
