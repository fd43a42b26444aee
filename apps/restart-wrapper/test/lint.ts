import { fileURLToPath } from 'node:url';
import { CommandError, findGo, SetupError } from '@muster/local-cluster';

const SOURCE = fileURLToPath(new URL('..', import.meta.url));

try {
  const go = await findGo();
  const unformatted = await go.run(['gofmt', '-l', '.'], SOURCE);
  if (unformatted) {
    console.error(`Run gofmt -w apps/restart-wrapper, to format:\n${unformatted}`);
    process.exitCode = 1;
  }
  await go.run(['go', 'vet'], SOURCE);
} catch (error) {
  if (!(error instanceof CommandError || error instanceof SetupError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
