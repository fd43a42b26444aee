import { expect, test } from '@jest/globals';
import * as webhook from '@muster/admission-webhook';
import * as runtime from '@muster/controller-runtime';
import * as shuffle from '@muster/rss-controller';
import * as training from '@muster/training-job-controller';
import { metricsOf } from './metrics.fixture.ts';
import { readReleased } from './released.fixture.ts';

async function missingFrom(changes) {
  const current = await metricsOf(
    { runtime, training, shuffle, webhook, ...changes },
    readReleased('records'),
  );
  return readReleased('metrics').filter((metric) => !current.includes(metric));
}

test('every released metric is exported with the same type and labels', async () => {
  expect(await missingFrom({})).toEqual([]);
});

test('the check notices a renamed metric and a changed label', async () => {
  const controller = shuffle.shuffleController();
  const changes = {
    muster_shuffle_drains_started_total: { name: 'muster_drains_total' },
    muster_shuffle_drains_finished_total: { labelNames: ['namespace'] },
  };
  const counters = controller.counters.map((counter) => ({ ...counter, ...changes[counter.name] }));
  expect(await missingFrom({ shuffle: { shuffleController: () => ({ ...controller, counters }) } })).toEqual([
    'muster_shuffle_drains_finished_total counter {outcome,service_namespace}',
    'muster_shuffle_drains_started_total counter {cause,service_namespace}',
  ]);
});
