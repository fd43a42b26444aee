import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Command } from '../process/spawn-child.ts';
import { SetupError } from '../setup-error.ts';

const ROOT = fileURLToPath(new URL('../../../../', import.meta.url));

/** The command that runs a built app of this checkout, or of another. */
export function appCommand(app: string, checkout = ROOT): Command {
  const bundle = join(checkout, 'apps', app, 'dist/main.js');
  if (!existsSync(bundle))
    throw new SetupError(
      `${app} is not built. Run: npm run build${checkout === ROOT ? '' : ` in ${checkout}`}`,
    );
  return [process.execPath, bundle];
}
