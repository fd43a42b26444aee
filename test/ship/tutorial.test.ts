import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, jest, test } from '@jest/globals';
import { provideAppImages } from '@muster/image';
import { findTool, type NodeCluster, run, startNode } from '@muster/local-cluster';

// The first run installs PyTorch.
jest.setTimeout(1_200_000);

const CHECKOUT = fileURLToPath(new URL('../../', import.meta.url));
const END_OF_BLOCK = '--- end of block ---';

interface Block {
  readonly commands: string;
  /** The reason in a `<!-- not tested: … -->` comment above the block. */
  readonly skipped: string | undefined;
  /** The `text` block that follows it, if any: some of the lines that the commands print. */
  readonly shown: string;
}

function blocksOf(page: string): Block[] {
  const parts = page.split(/^(?:<!-- not tested: (.*) -->\n\n)?```sh\n([^]*?)^```$/m);
  const blocks: Block[] = [];
  for (let at = 1; at < parts.length; at += 3) {
    const [skipped, commands = '', prose = ''] = parts.slice(at, at + 3);
    blocks.push({ skipped, commands, shown: /^```text\n([^]*?)^```$/m.exec(prose)?.[1] ?? '' });
  }
  return blocks;
}

/** The lines of an output, without what differs between runs: ages, floating-point results and column widths. */
function stableLines(output: string): string[] {
  return output
    .replace(/\b(\d+[smh])+$/gm, 'AGE')
    .replace(/-?\d+\.\d+/g, 'NUMBER')
    .replace(/ +/g, ' ')
    .split('\n')
    .filter(Boolean);
}

const blocks = blocksOf(readFileSync(join(CHECKOUT, 'docs/tutorial.md'), 'utf8'));
let node: NodeCluster | undefined;
afterAll(() => node?.stop());

test('only the blocks that build, or that need Docker, are skipped', () => {
  const skipped = blocks.filter((block) => block.skipped).map(({ commands }) => commands);
  expect(skipped).toEqual(
    ['npm ci', 'kind create', '--push', 'kind delete'].map((words) => expect.stringContaining(words)),
  );
});

test("the tutorial's commands take an empty cluster to a finished job, and print what the page shows", async () => {
  node = await startNode({ images: ['pytorch/pytorch'] });
  // In place of the skipped block that builds the images and loads them into kind.
  await provideAppImages(node);
  const home = join(node.directory, 'home');
  mkdirSync(home);
  const programs = [node.kubectlPath, await findTool('helm'), process.execPath];
  const env = {
    HOME: home,
    KUBECONFIG: node.kubeconfig,
    PATH: [...programs.map((program) => dirname(program)), '/usr/bin', '/bin'].join(':'),
  };

  const tested = blocks.filter(({ skipped }) => !skipped);
  const script = tested.map(({ commands }) => `${commands}echo '${END_OF_BLOCK}'\n`).join('');
  // With -x, the error of a failed run shows which command it was.
  const output = await run(['bash', '-euxo', 'pipefail', '-c', script], { cwd: CHECKOUT, env });

  const printed = output.split(END_OF_BLOCK);
  tested.forEach(({ commands, shown }, at) => {
    expect({ commands, lines: stableLines(printed[at] ?? '') }).toEqual({
      commands,
      lines: expect.arrayContaining(stableLines(shown)),
    });
  });
  const [first, ...others] = output.match(/(?<=of 2 ends with weight sum )\S+/g) ?? [];
  expect(others).toEqual([first]);
  expect(tested.filter(({ shown }) => shown)).toHaveLength(7);
});
