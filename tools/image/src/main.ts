import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { type Command, findExecutables, SetupError } from '@muster/local-cluster';
import { Argument, InvalidArgumentError, Option, program } from 'commander';
import {
  buildCommand,
  contextOf,
  DEFAULT_REGISTRY,
  type ImageName,
  type ImageOptions,
  IMAGES,
  needsManifestList,
  pushCommand,
  referenceOf,
  RUNTIMES,
  WRAPPER,
} from './build-command.ts';
import { fillWrapperContext } from './wrapper-context.ts';

const ENGINES = ['docker', 'podman', 'buildah'];

const matching = (pattern: RegExp, wanted: string) => (text: string) => {
  if (!pattern.test(text)) throw new InvalidArgumentError(`It must be ${wanted}.`);
  return text;
};

function execute([engine, ...args]: Command): void {
  const { status, error } = spawnSync(engine, args, { stdio: 'inherit' });
  if (error) program.error(`error: cannot run ${engine}: ${error.message}`, { exitCode: 2 });
  if (status !== 0) program.error(`error: ${engine} ${args[0]} failed`);
}

async function build(
  app: ImageName,
  options: Omit<ImageOptions, 'app'> & { engine?: string; push?: boolean },
): Promise<void> {
  const refuse = (message: string): never => program.error(`error: ${message}`, { exitCode: 2 });
  const image = { ...options, app };
  const engine =
    options.engine ??
    ENGINES.find((name) => findExecutables(name).length > 0) ??
    refuse(`none of ${ENGINES.join(', ')} is on the PATH; install one`);
  if (options.push && !options.registry) refuse('--push needs --registry');
  if (app === WRAPPER) {
    await fillWrapperContext(options.platform).catch((error: unknown) => {
      if (error instanceof SetupError) refuse(error.message);
      throw error;
    });
  } else if (!existsSync(join(contextOf(app), 'main.js'))) refuse(`${app} is not built; run: npm run build`);

  // A build adds its images to a list of that name, which would then still hold those of the last build.
  if (needsManifestList([engine], image)) spawnSync(engine, ['manifest', 'rm', referenceOf(image)]);
  execute(buildCommand([engine], image));
  if (options.push) execute(pushCommand([engine], image));
  console.log(`${options.push ? 'Pushed' : 'Built'} ${referenceOf(image)}`);
}

await program
  .name('image')
  .description('Builds an app into a container image.')
  .addArgument(new Argument('<app>').choices(IMAGES))
  .addOption(new Option('--runtime <name>', 'what runs the bundle').choices(RUNTIMES).default('node'))
  .option('--base <image>', "an image with that runtime on its PATH (default: the Dockerfile's)")
  .option(
    '--registry <prefix>',
    `the image is PREFIX/APP:TAG (default: ${DEFAULT_REGISTRY})`,
    matching(
      /^[a-z0-9][\w.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*$/,
      'a host and a path, such as registry.example.com/muster',
    ),
  )
  .option(
    '--tag <tag>',
    "(default: the app's version, with -deno for Deno)",
    matching(/^\w[\w.-]{0,127}$/, 'letters, digits, dots, dashes and underscores'),
  )
  .option('--platform <os/arch>', "one, or several with commas between them (default: this machine's)")
  .addOption(new Option('--engine <name>', '(default: the first on the PATH)').choices(ENGINES))
  .option('--push', 'push the image too')
  .action(build)
  .parseAsync(process.argv);
