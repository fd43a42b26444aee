import { beforeAll, describe, expect, test } from '@jest/globals';
import { grant } from '@muster/control-plane-tests/clusters/rbac.fixture.ts';
import { DENO } from '@muster/control-plane-tests/command-line/plugin.fixture.ts';
import { replicatedJob, runtime, trainJob } from '@muster/control-plane-tests/crd-trainjobs.fixture.ts';
import { FaultyProxy } from '@muster/control-plane-tests/training/proxy.fixture.ts';
import { PyTorchJob, TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { exitedStatus, waitingStatus } from '@muster/fake-kubelet';
import { eventually } from '@muster/local-cluster';
import { screenshot, useBrowser } from './browser.fixture.ts';
import { PageEnv } from './env.fixture.ts';
import { startRelay } from './relay.fixture.ts';

const open = useBrowser();
const env = new PageEnv();

const SHAPES = 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x768 and 1024x768)';
const NO_MEMORY = 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB';
const PHONE = { viewport: { width: 390, height: 800 } };

const region = (page, name) => page.getByRole('region', { name, exact: true });
const rowOf = (page, name) =>
  page.getByRole('row').filter({ has: page.getByRole('link', { name, exact: true }) });
const see = (scope, text) => scope.getByText(text).first().waitFor();
const logOf = (page) => page.getByRole('group', { name: 'Log lines' });
const namesOn = (page) => page.locator('tbody th a').allTextContents();
const listed = (page, names) =>
  eventually(`the list to be ${names}`, async () => expect(await namesOn(page)).toEqual(names));

let shuffle;

beforeAll(async () => {
  await env.addTeam('language', { 'muster/restart-scope': 'job', 'muster/stall-timeout': '30m' });
  await env.addTeam('vision');
  await env.addTeam('speech');
  const policy = { 'muster/restart-scope': 'job', 'muster/identical-failure-limit': '2' };
  await Promise.all([
    env.run('language', 'finetune', { ranks: 16, restartPolicy: 'OnFailure' }),
    env.run('language', 'reward-model', { ranks: 4, restartPolicy: 'OnFailure', annotations: policy }),
    env.run('vision', 'detector', { ranks: 4, gpus: 4 }),
    env.run('speech', 'tokenizer', { gpus: 1 }),
    env.submit('vision', 'segmenter', { ranks: 8, tag: 'unschedulable' }),
    env.submit('speech', 'transcriber', { tag: 'unpullable' }),
    env.submit('speech', 'vocoder', { runPolicy: { suspend: true } }),
    env.addShuffleService('spark').then((service) => (shuffle = service)),
  ]);
  await env.nodes.crash('language', 'finetune-worker-6', NO_MEMORY);
  await env.nodes.crash('language', 'reward-model-worker-1', SHAPES);
  await env.waitUntilRunning('language', 'reward-model', 4, 1);
  await env.waitUntilRunning('language', 'finetune', 16, 1);
  await env.nodes.crash('language', 'reward-model-worker-1', SHAPES);
  for (const pod of ['tokenizer-worker-0', 'tokenizer-master-0'])
    await env.nodes.setStatus('speech', pod, (each) => exitedStatus(each, 0, { at: Date.now() }));
});

describe('a job', () => {
  test('that has failed shows its cause, its error, its attempts and the log of each', async () => {
    const ui = await env.startUi(['-A']);
    const page = await open(ui.link('language/pytorchjob/reward-model'));
    await see(page.locator('.heading'), 'RepeatedFailure');
    expect(await region(page, 'Cause').locator('figure').innerText()).toMatch(
      /mat1 and mat2[^]*worker-1.*train\.py:88/,
    );
    await see(region(page, 'Cause'), 'What to do');
    await see(region(page, 'Log of worker-1'), SHAPES);
    expect(await region(page, 'Attempts').getByRole('heading', { level: 3 }).allTextContents()).toEqual([
      'Attempt 1',
      'Attempt 2',
    ]);
    await see(region(page, 'Where the time went'), 'Work lost since a checkpoint is not known');
    await see(region(page, 'Defaults'), 'from the namespace; unused, as the job sets its own');
    await screenshot(page, 'failed');

    await page.getByRole('combobox', { name: 'Container' }).press('ArrowDown');
    await page.waitForURL(/container=init-pytorch/);
    expect(await page.evaluate(() => document.activeElement.ariaLabel)).toBe('Container');

    await page.getByRole('button', { name: 'Log of attempt 1' }).click();
    await see(page, 'the log of attempt 1, which the operator kept');
    await see(logOf(page), SHAPES);
    await page.reload();
    await see(page, 'the log of attempt 1, which the operator kept');
  });

  test('of 1,000 ranks has a cell for each, marks the odd ones, and is one tab stop', async () => {
    await env.run('vision', 'pretrain', { ranks: 1000, restartPolicy: 'OnFailure' });
    const crashLoop = { restartCount: 3, lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } } };
    await env.nodes.setStatus('vision', 'pretrain-worker-617', (pod) =>
      waitingStatus(pod, { reason: 'CrashLoopBackOff' }, crashLoop),
    );
    for (const index of [130, 131, 132, 133])
      await env.nodes.setStatus('vision', `pretrain-worker-${index}`, (pod) =>
        waitingStatus(pod, { reason: 'ContainerCreating' }),
      );
    const ui = await env.startUi(['-n', 'vision']);
    const page = await open(ui.link('vision/pytorchjob/pretrain'));
    await see(region(page, 'Log of worker-617'), 'step 1950');
    const cells = await page
      .locator('[role=gridcell]')
      .evaluateAll((all) =>
        all.map((cell) => ({ mark: getComputedStyle(cell, '::before').content, width: cell.clientWidth })),
      );
    expect(cells).toHaveLength(1000);
    expect(Math.min(...cells.map(({ width }) => width))).toBeGreaterThanOrEqual(16);
    expect([0, 131, 618].map((rank) => cells[rank].mark)).toEqual(['none', '"○"', '"✕"']);

    await page.getByRole('button', { name: /^Running/ }).focus();
    for (const key of ['Tab', 'ArrowDown', 'ArrowRight']) await page.keyboard.press(key);
    await see(region(page, 'Ranks'), /worker-668 · rank 669 · Running · on gpu-\d+/);
    expect(await page.locator('#worker-668').evaluate((cell) => getComputedStyle(cell).outlineStyle)).toBe(
      'solid',
    );
    await screenshot(page, '1000-ranks');
    await page.keyboard.press('Enter');
    await see(logOf(page), 'pretrain-worker-668 has joined');
    await page.keyboard.press('Tab');
    expect(await page.evaluate(() => document.activeElement.closest('[role=grid]'))).toBeNull();

    await page.setViewportSize(PHONE.viewport);
    await see(page.getByRole('rowheader'), /^worker-10$/);
    await screenshot(page, 'narrow-1000-ranks');
  });

  test('follows its log and its state, and says when it has been deleted', async () => {
    await env.run('vision', 'short-lived');
    const ui = await env.startUi(['-n', 'vision']);
    const page = await open(ui.link('vision/pytorchjob/short-lived'));
    await see(logOf(page), 'step 1950');
    env.nodes.write('vision', 'short-lived-master-0', 'saved a checkpoint');
    await see(logOf(page), 'saved a checkpoint');

    await logOf(page).press('Home');
    await page.getByRole('button', { name: 'Paused. Follow again' }).click();
    await env.nodes.crash('vision', 'short-lived-master-0', NO_MEMORY);
    await see(region(page, 'Cause'), 'CUDA out of memory');

    await env.client.delete(PyTorchJob, { namespace: 'vision', name: 'short-lived' });
    await see(page, 'It has been deleted.');
    await screenshot(page, 'deleted');
    await page.reload();
    await see(page, 'There is no PyTorchJob named short-lived in namespace vision.');
    await screenshot(page, 'not-found');
  });

  test('that is a TrainJob shows its runtime, its steps, and the logs of both kinds of step', async () => {
    const [namespace, first] = ['tuning', 'dataset-initializer'];
    await env.addTeam(namespace);
    const replicatedJobs = [
      replicatedJob(first, first, { containers: [{ name: first, image: 'download:v1' }] }),
      {
        ...replicatedJob('node', 'trainer', { restartPolicy: 'Never' }),
        dependsOn: [{ name: first, status: 'Complete' }],
      },
    ];
    const annotations = { 'muster/restart-scope': 'job' };
    await env.client.create(
      TrainingRuntime,
      runtime({ namespace, name: 'torch', annotations }, {}, { replicatedJobs }),
    );
    const trainer = { numNodes: 4, resourcesPerNode: { limits: { 'nvidia.com/gpu': '8' } } };
    await env.client.create(TrainJob, trainJob({ namespace, name: 'llama' }, { trainer }));
    const ui = await env.startUi(['-n', namespace]);
    const page = await open(ui.url);
    await see(rowOf(page, 'llama'), 'WaitingForStep');
    await page.getByRole('link', { name: 'llama', exact: true }).click();
    await see(region(page, 'Cause'), 'The step node gets its pods once dataset-initializer is complete.');
    await see(logOf(page), 'llama-dataset-initializer-0-0 has joined');

    await env.nodes.setStatus(namespace, `llama-${first}-0-0`, (pod) =>
      exitedStatus(pod, 0, { at: Date.now() }),
    );
    await see(region(page, 'Cause'), 'It is healthy, with 4 of 4 replicas running.');
    await see(logOf(page), 'llama-node-0-0 has joined');
    await env.nodes.crash(namespace, 'llama-node-0-2', NO_MEMORY);
    await page.getByRole('button', { name: 'Log of attempt 1' }).click();
    await see(region(page, 'Log of node-2'), NO_MEMORY);
    await see(page, 'TrainingRuntime torch');
    await see(region(page, 'Defaults'), 'from the runtime');
    const label = page.getByRole('rowheader', { name: first });
    expect(await label.evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
    await screenshot(page, 'trainjob');
    await page.setViewportSize(PHONE.viewport);
    await screenshot(page, 'narrow-trainjob');
    await env.client.delete(TrainJob, { namespace, name: 'llama' });
  });

  test('shows markup in a name, a message or a log as text', async () => {
    const markup = '<img src=x onerror="document.title=1"><a href="//example.invalid">x</a></script>';
    await env.run('speech', 'markup');
    await env.nodes.crash('speech', 'markup-master-0', `ValueError: \x1b[31m${markup}\u202e`);
    const ui = await env.startUi(['-n', 'speech']);
    const page = await open(ui.url);
    const injected = page.locator('img, a[href^="//"]');
    await see(rowOf(page, 'markup'), markup);
    expect(await injected.count()).toBe(0);

    await page.getByRole('link', { name: 'markup' }).click();
    for (const scope of [region(page, 'Cause'), region(page, 'Attempts'), logOf(page)])
      await see(scope, `ValueError: ${markup}`);
    expect(await injected.count()).toBe(0);
    expect(await page.locator('main').innerText()).not.toContain('\u202e');

    // The API server allows no markup in an object's name, but a link can hold any.
    await page.goto(ui.link('speech/pytorchjob/<img>'));
    await see(page, "The parameter name must be given once, and be an object's name.");
    expect(await injected.count()).toBe(0);
    await env.client.delete(PyTorchJob, { namespace: 'speech', name: 'markup' });
  });
});

test('a shuffle service shows its servers, and what a drain waits for until it is over', async () => {
  await shuffle.server(2).startApplication('application_1767225600_0042');
  await shuffle.annotate(2, { 'muster/drain': 'true' });
  env.nodes.write('spark', 'rss-shuffle-server-demo-2', 'INFO ShuffleServer: 1 application is registered');
  const ui = await env.startUi(['-n', 'spark']);
  const page = await open(ui.link('spark/remoteshuffleservice/demo'));
  await see(region(page, 'Drains'), '1 application to finish');
  expect(await page.locator('[aria-current=step]').innerText()).toBe('Emptying');
  expect(await region(page, 'Servers').getByRole('gridcell').count()).toBe(5);
  await page.getByRole('gridcell', { name: 'server-2 · Draining' }).click();
  await see(logOf(page), '1 application is registered');
  await screenshot(page, 'draining');

  await shuffle.server(2).endApplication('application_1767225600_0042');
  await see(page, 'No shuffle server is being drained.');
});

describe('the fleet', () => {
  test('says when it is empty, and shows a job as soon as there is one', async () => {
    await env.addTeam('new-team');
    const page = await open((await env.startUi(['-n', 'new-team'])).url);
    await see(page, 'No jobs or shuffle services in namespace new-team');
    await screenshot(page, 'empty');
    await env.submit('new-team', 'first');
    await see(rowOf(page, 'first'), 'Healthy');
    await env.client.delete(PyTorchJob, { namespace: 'new-team', name: 'first' });
    await see(page, 'No jobs or shuffle services');
  });

  test('gives each cause and the usage, in light, in dark and on a narrow screen', async () => {
    const ui = await env.startUi(['-A']);
    const page = await open(ui.url);
    const causes = {
      segmenter: 'Unschedulable',
      transcriber: 'ImagePull',
      'reward-model': 'RepeatedFailure',
      detector: 'Healthy',
      tokenizer: 'Succeeded',
    };
    for (const [name, cause] of Object.entries(causes)) await see(rowOf(page, name), cause);
    await see(page, 'Only jobs that still exist are counted');
    await screenshot(page, 'fleet');
    await page.setViewportSize({ width: 1200, height: 679 });
    await screenshot(page, 'readme', false);

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.setViewportSize({ width: 1360, height: 800 });
    await page.getByRole('link', { name: 'Usage' }).click();
    await rowOf(page, 'language').waitFor();
    await see(region(page, 'Jobs that lost most'), 'finetune');
    await see(page, 'Work lost since a checkpoint is not known');
    await screenshot(page, 'usage');

    const views = {
      fleet: ['', 'segmenter'],
      usage: ['usage', 'By namespace'],
      job: ['language/pytorchjob/finetune', 'step 1950'],
    };
    for (const [look, options] of Object.entries({ dark: { colorScheme: 'dark' }, narrow: PHONE })) {
      for (const [name, [path, text]] of Object.entries(views)) {
        const other = await open(ui.link(path), options);
        await see(other, text);
        await screenshot(other, `${look}-${name}`);
        await other.close();
      }
    }
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).not.toBe(light);
  });

  test("counts a shuffle service's ready servers", async () => {
    await shuffle.waitUntilSettled();
    const page = await open((await env.startUi(['-n', 'spark'])).url);
    expect(await rowOf(page, 'demo').innerText()).toContain('4/4');
  });

  test('is filtered and opened by keyboard, and back, forward and reload keep the place', async () => {
    const page = await open((await env.startUi(['-A'])).url);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await see(page, 'segmenter');
    await press('Tab', 'Tab', 'Tab');
    await page.keyboard.type('speech');
    await listed(page, ['transcriber', 'vocoder', 'tokenizer']);
    await press('Tab', 'Tab', 'Space');
    await listed(page, ['transcriber']);
    await press('Tab');
    expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).toBe('solid');
    await screenshot(page, 'keyboard');
    await press('Enter');
    await see(region(page, 'Cause'), 'trainer:unpullable');

    await page.goBack();
    await listed(page, ['transcriber']);
    await page.goForward();
    await page.reload();
    await see(region(page, 'Cause'), 'trainer:unpullable');
    await page.getByRole('link', { name: 'speech' }).click();
    await listed(page, ['transcriber', 'vocoder', 'tokenizer']);
  });
});

describe('with the permissions of one namespace', () => {
  const read = (apiGroups, resources) => ({ apiGroups, resources, verbs: ['get', 'list', 'watch'] });

  test('it shows that namespace, and says what it could not see', async () => {
    await grant(env.client, 'ada', [read(['kubeflow.org'], ['*']), read([''], ['pods'])], 'language');
    const ui = await env.startUi(['-A', '-n', 'language', '--as', 'ada']);
    const page = await open(ui.url);
    await listed(page, ['reward-model', 'finetune']);
    await see(page, 'Namespace language as ada');
    await see(page, /Could not see:.*namespaces other than language/);
    await screenshot(page, 'one-namespace');

    await page.getByRole('link', { name: 'finetune' }).click();
    await see(logOf(page), 'you may not get pods/log in namespace language');
    await see(page, /Could not see:.*events \(forbidden\)/);
    await screenshot(page, 'one-namespace-job');
    await page.goto(ui.link('language/rss/any'));
    await see(page, 'You may not list remoteshuffleservices.');
    await page.goto(ui.link('vision/pytorchjob/detector'));
    await see(page, 'This page shows only namespace language.');
  });

  test('a job is shown even to a user who may not list pods', async () => {
    await grant(env.client, 'bo', [read(['kubeflow.org'], ['*'])], 'language');
    const ui = await env.startUi(['-n', 'language', '--as', 'bo']);
    const page = await open(ui.link('language/pytorchjob/reward-model'));
    await see(region(page, 'Cause'), SHAPES);
    await see(page, /Could not see:.*pods \(forbidden\)/);
  });
});

describe('a lost connection', () => {
  test('to the API server shows, and heals with what happened meanwhile', async () => {
    const relay = await startRelay(env.cluster);
    env.onClose(relay.cut);
    const page = await open((await env.startUi(['-n', 'vision'], relay)).url);
    await see(page, 'detector');
    relay.cut();
    await see(page.getByRole('alert'), 'The connection to the API server is lost.');
    await see(page, 'detector');
    await screenshot(page, 'lost-connection');

    await env.submit('vision', 'made-meanwhile');
    await relay.mend();
    await see(page, 'made-meanwhile');
    await see(page.locator('.connection'), /^Live$/);
    expect(await page.getByRole('alert').textContent()).toBe('');
  });

  test('to the plugin shows and heals, and a new run asks for its own URL', async () => {
    const ui = await env.startUi(['-n', 'vision']);
    const page = await open(ui.link('vision/pytorchjob/detector'));
    await see(logOf(page), 'step 1950');
    await page.context().setOffline(true);
    await see(page.getByRole('alert'), 'The connection to kubectl muster ui is lost.');
    env.nodes.write('vision', 'detector-master-0', 'written meanwhile');
    await page.context().setOffline(false);
    await see(logOf(page), 'written meanwhile');
    await see(page.locator('.connection'), /^Live$/);

    ui.child.kill('SIGINT');
    expect(await ui.exited).toEqual({ code: null, signal: 'SIGINT' });
    expect(ui.seen.stderr).not.toMatch(/error/i);
    await see(page.getByRole('alert'), 'The connection to kubectl muster ui is lost.');
    await env.startUi(['-n', 'vision', '--port', new URL(ui.url).port]);
    await see(page.getByRole('alert'), 'Open the URL that it printed.');
  });
});

test('the plugin serves the page under Deno too', async () => {
  const ui = await env.startUi(['-n', 'language'], { runtime: DENO });
  const page = await open(ui.link('language/pytorchjob/finetune'));
  await see(logOf(page), 'step 1950');
});

test('2,000 more jobs are paged and filtered, and neither they nor more tabs cost a request each', async () => {
  await env.addTeam('sweeps');
  const names = Array.from({ length: 2000 }, (_, index) => `trial-${index}`).values();
  const submitRest = async () => {
    for (const name of names) await env.submit('sweeps', name, { runPolicy: { suspend: true } });
  };
  await Promise.all(Array.from({ length: 8 }, submitRest));
  const proxy = await FaultyProxy.start(env.cluster.kubeconfig);
  env.onClose(() => proxy.close());
  const ui = await env.startUi(['-n', 'sweeps'], proxy);
  const page = await open(ui.url);
  await see(page, '1–100 of 2,000');
  await page.getByRole('button', { name: 'Next' }).click();
  await see(page, '101–200 of 2,000');
  await screenshot(page, '2000-jobs', false);
  const far = page.locator('tbody th a').nth(80);
  await far.scrollIntoViewIfNeeded();
  const position = await page.evaluate(() => scrollY);
  await far.click();
  await see(region(page, 'Cause'), 'suspended');
  await screenshot(page, 'suspended');
  await page.goBack();
  await see(page, '101–200 of 2,000');
  expect(await page.evaluate(() => scrollY)).toBe(position);
  await page.getByRole('searchbox').fill('trial-1999');
  await listed(page, ['trial-1999']);

  for (let tab = 0; tab < 8; tab++) {
    const other = await page.context().newPage();
    await other.goto(ui.url);
    await see(other, '1–100 of 2,000');
  }
  // One finds out whether the kind may be listed, and one lists it. The API server may end a watch at any time.
  expect(proxy.sent('GET', '/pytorchjobs').filter(({ isWatch }) => !isWatch)).toHaveLength(2);
  expect(proxy.requests.length).toBeLessThan(100);
});
