import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheDirectory, installOnce, type Operator, run, startOperator } from '@muster/local-cluster';
import type { TestEnv } from '../clusters/use-cluster.fixture.ts';
import { waitUntilIdle } from '../training/metrics.fixture.ts';

const RELEASED_COMMIT = 'cd2ce54997cef03be36354f8609d2cb4b0c2b06f';
const ROOT = fileURLToPath(new URL('../../../', import.meta.url));

export type Build = 'released' | 'current';

/** A checkout of the released commit with its operators built: the one in MUSTER_RELEASED_DIR, or one from git history. */
export async function releasedCheckout(): Promise<string> {
  const given = process.env['MUSTER_RELEASED_DIR'];
  if (given) return resolve(ROOT, given);
  const folder = join(cacheDirectory(), 'releases', RELEASED_COMMIT);
  const build = async () => {
    await mkdir(folder, { recursive: true });
    const archive = join(folder, 'source.tar');
    await run(['git', 'archive', `--output=${archive}`, RELEASED_COMMIT], { cwd: ROOT }).catch(
      (cause: unknown) => {
        const fix = 'Run `git fetch --unshallow`, or set MUSTER_RELEASED_DIR to a built checkout of it.';
        throw new Error(`git cannot read the released commit ${RELEASED_COMMIT}. ${fix}`, { cause });
      },
    );
    await run(['tar', '-xf', archive], { cwd: folder });
    await run(['npm', 'ci', '--no-audit', '--no-fund'], { cwd: folder });
    await run(['npm', 'run', 'build', '-w', 'apps/training-operator', '-w', 'apps/rss-operator'], {
      cwd: folder,
    });
  };
  await installOnce(folder, 'the released operators', build, {});
  return folder;
}

/** The operator of one namespace, whose build can be replaced as by an upgrade or a rollback. */
export class SwitchableOperator {
  readonly #start: (build: Build) => Promise<Operator>;
  #running: Operator | undefined;

  constructor(env: TestEnv, app: 'training-operator' | 'rss-operator', namespace: string, released: string) {
    this.#start = (build) =>
      startOperator(env.cluster, {
        app,
        args: [`--namespace=${namespace}`],
        checkout: build === 'released' ? released : ROOT,
      });
  }

  async stop(): Promise<void> {
    await this.#running?.stop();
  }

  /** Stops the operator that runs, starts this build, and waits until it has reconciled what it found. */
  async switchTo(build: Build): Promise<void> {
    await this.stop();
    const operator = await this.#start(build);
    this.#running = operator;
    await waitUntilIdle(operator).catch((cause: unknown) => {
      throw new Error(`The ${build} operator did not finish reconciling. Its log:\n${operator.logs()}`, {
        cause,
      });
    });
  }
}
