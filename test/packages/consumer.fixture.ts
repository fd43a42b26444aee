import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Cluster, type Command, installCrds, spawnChild } from '@muster/local-cluster';
import { libraries, manifestIn, read, ROOT, runIn, scratch, TARBALLS, tool } from './workspace.fixture.ts';

export const RUNTIMES = ['Node', 'Deno'];

/** Every name that a user can import code from, such as `@muster/controller-runtime/sandbox`. */
export const entryPoints = libraries.flatMap(({ name, exports }) =>
  Object.keys(exports)
    .filter((path) => exports[path].default?.endsWith('.js'))
    .map((path) => name + path.slice(1)),
);

/** Every `ts` block of every library's README. A `text` block right after one is what it prints. */
export const examples = libraries.flatMap(({ folder }) =>
  [...read(ROOT, folder, 'README.md').matchAll(/^```ts\n([^]*?)^```\n(?:\n```text\n([^]*?)^```)?/gm)].map(
    ([, code, prints], index) => ({ folder, file: `${folder.split('/')[1]}-${index}`, code, prints }),
  ),
);

/**
 * Every `ts` block of the guide. One with no imports continues `sweep.ts`, and the others are whole files. Some of those import
 * `./sweep.ts`, so they go into that example's folder.
 */
export const guideBlocks = [
  ...read(ROOT, 'docs/writing-a-controller.md').matchAll(/^```ts\n([^]*?)^```$/gm),
].map(([, code], index) => ({ file: `sweep/guide-${index}`, code, isStandalone: /^import /m.test(code) }));

/** A user's project: an empty folder, into which the tarballs are installed as docs/packages.md says. */
export class Consumer {
  readonly folder = scratch();
  readonly #denoCache = scratch();
  readonly #servers = [];

  async install(): Promise<void> {
    const { devDependencies } = manifestIn(ROOT);
    writeFileSync(join(this.folder, 'package.json'), '{ "type": "module" }');
    await this.run([
      'npm',
      'install',
      ...readdirSync(TARBALLS).map((name) => join(TARBALLS, name)),
      ...['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`),
      'zod@4',
    ]);

    const source = join(this.folder, 'src');
    cpSync(join(ROOT, 'docs/examples'), source, {
      recursive: true,
      filter: (path) => !path.endsWith('.json'),
    });
    const standalone = guideBlocks.filter(({ isStandalone }) => isStandalone);
    for (const { file, code } of [...examples, ...standalone])
      writeFileSync(join(source, `${file}.ts`), code);
    const counts = entryPoints.map(
      (name) => `console.log('${name}', Object.keys(await import('${name}')).length);`,
    );
    writeFileSync(join(source, 'everything.ts'), [...counts, 'export {};'].join('\n'));
  }

  /** Checks the packages' own declarations too, since they are built without a check. */
  compile(): Promise<string> {
    const compilerOptions = {
      strict: true,
      skipLibCheck: false,
      skipDefaultLibCheck: true,
      module: 'nodenext',
      target: 'es2023',
      lib: ['es2023'],
      types: ['node'],
      rewriteRelativeImportExtensions: true,
      rootDir: 'src',
      outDir: 'out',
    };
    // Under the usual name, Deno would take these options too.
    writeFileSync(join(this.folder, 'node.json'), JSON.stringify({ compilerOptions }));
    return this.run([this.bin('tsc'), '--project', 'node.json']);
  }

  bin(name: string): string {
    return join(this.folder, 'node_modules/.bin', name);
  }

  /** Node runs what `compile` made, and Deno the TypeScript. */
  program(runtime: string, name: string, ...args: string[]): Command {
    return runtime === 'Node'
      ? [process.execPath, `out/${name}.js`, ...args]
      : [tool('deno'), 'run', '-A', `src/${name}.ts`, ...args];
  }

  run(command: Command, cluster?: Cluster): Promise<string> {
    return runIn(this.folder, command, this.#env(cluster));
  }

  /** Leaves a program running until `stopServers`. Its output is printed only if it fails before then. */
  serve(command: Command, cluster: Cluster): void {
    const env = { PATH: process.env.PATH, DENO_NO_UPDATE_CHECK: '1', ...this.#env(cluster) };
    const server = spawnChild(command, { cwd: this.folder, env, stdio: ['ignore', 'pipe', 'pipe'] });
    let output = '';
    for (const stream of [server.child.stdout, server.child.stderr])
      stream.on('data', (text) => (output += text));
    void server.exited.then(({ code }) => code && console.error(output));
    this.#servers.push(server);
  }

  async stopServers(): Promise<void> {
    await Promise.all(this.#servers.splice(0).map((server) => server.kill()));
  }

  async installMusterCrds(cluster: Cluster): Promise<void> {
    await installCrds(cluster, await this.run([this.bin('kubectl-muster'), 'crds']));
  }

  /** Installs the example's CRD, starts its operator, as `user` if there is one, and applies its manifest. */
  async startExample(
    cluster: Cluster,
    runtime: string,
    example: string,
    manifest: string,
    user?: string,
  ): Promise<void> {
    await installCrds(cluster, await this.run(this.program(runtime, `${example}/main`, 'crd')));
    const identity = user ? [`--kubeconfig=${await cluster.kubeconfigFor(user)}`] : [];
    this.serve(this.program(runtime, `${example}/main`, ...NO_PORTS, ...identity), cluster);
    await cluster.kubectl(['apply', '-f', join(this.folder, 'src', example, manifest)]);
  }

  #env(cluster?: Cluster) {
    return { DENO_DIR: this.#denoCache, ...(cluster && { KUBECONFIG: cluster.kubeconfig }) };
  }
}

export const NO_PORTS = ['--metrics-bind-address=0', '--health-probe-bind-address=0'];

/** The time limit only catches a hang. */
export const waitFor = (cluster: Cluster, object: string, state: string, ...more: string[]) =>
  cluster.kubectl(['wait', object, `--for=${state}`, '--timeout=240s', ...more]);
