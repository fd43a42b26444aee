import { copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { buildRestartWrapper, HOST_ARCHITECTURE, SetupError } from '@muster/local-cluster';
import { contextOf, WRAPPER } from './build-command.ts';

/** Compiles the wrapper for each platform in `--platform`, into the folder from which the Dockerfile copies it. */
export async function fillWrapperContext(platforms = `linux/${HOST_ARCHITECTURE}`): Promise<void> {
  const architectures = platforms.split(',').map((platform) => {
    const [, architecture] = /^linux\/(amd64|arm64)(\/v\d)?$/.exec(platform) ?? [];
    if (architecture) return architecture;
    throw new SetupError(
      `--platform: ${WRAPPER} runs on linux/amd64 and linux/arm64, not ${JSON.stringify(platform)}`,
    );
  });
  const context = contextOf(WRAPPER);
  await mkdir(context, { recursive: true });
  for (const architecture of architectures)
    await copyFile(await buildRestartWrapper(architecture), join(context, `${WRAPPER}-${architecture}`));
}
