import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SetupError } from '@muster/local-cluster';
import type { Distribution } from './distribution.ts';

const IN_SOURCE = 'deploy/kubernetes/docker/start.sh';

/** The script that Uniffle's image runs. It is in Uniffle's source and in its image, but not in a distribution. */
export function findStartScript(
  { home }: Pick<Distribution, 'home'>,
  { UNIFFLE_SOURCE: source }: NodeJS.ProcessEnv = process.env,
): string {
  if (!existsSync(join(home, 'bin/start-shuffle-server.sh')))
    throw new SetupError(`UNIFFLE_HOME must hold bin/start-shuffle-server.sh, and ${home} does not.`);
  const own = join(home, 'bin/start.sh');
  if (existsSync(own)) return own;
  if (!source)
    throw new SetupError(
      `UNIFFLE_HOME has no bin/start.sh. Set UNIFFLE_SOURCE to Uniffle's source, which has it as ${IN_SOURCE}.`,
    );
  const script = resolve(source, IN_SOURCE);
  if (!existsSync(script))
    throw new SetupError(`UNIFFLE_SOURCE must hold ${IN_SOURCE}, and ${resolve(source)} does not.`);
  return script;
}
