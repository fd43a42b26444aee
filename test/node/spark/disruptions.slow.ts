import { beforeAll, expect, test } from '@jest/globals';
import {
  findDistribution,
  findSparkClient,
  provideSparkImage,
  real,
  SPARK_VERSION,
} from '@muster/uniffle-stand-in';
import { describeOnNode } from '../describe-on-node.ts';
import { ShuffleTestEnv } from '../shuffle/env.fixture.ts';
import { DISRUPTIONS } from './disruptions.fixture.ts';
import { IMAGES } from './example-service.fixture.ts';
import { expectToBeKept, forceOut, runThroughDisruptions } from './run.fixture.ts';
import type { Outcome } from './stream.fixture.ts';

/** A run takes several minutes, and each of its waits has a limit of its own. */
const RUN_LIMIT_MS = 30 * 60_000;

/** One entry for each shuffle server that is removed. */
const REMOVALS = DISRUPTIONS.flatMap(({ name, removes }) => Array<string>(removes).fill(name));

function expectIntact(outcome: Outcome): void {
  const { expectedSum, bytesWritten } = outcome;
  expect(bytesWritten).toBeGreaterThan(0);
  expect(outcome).toMatchObject({
    succeeded: true,
    sums: [expectedSum, expectedSum],
    fetchFailures: 0,
    failedTasks: 0,
    stageRetries: 0,
    shuffleManager: 'org.apache.spark.shuffle.RssShuffleManager',
    localBytesRead: 0,
  });
  // Both reads got the whole shuffle from the shuffle servers. Uniffle's client adds to `bytesWritten` from several
  // threads without a lock, so that number is sometimes too low.
  expect(outcome.remoteBytesRead).toBeGreaterThanOrEqual(2 * bytesWritten);
}

function print(title: string, outcomes: readonly Outcome[]): void {
  const lines = outcomes.map(
    ({ id, sums, fetchFailures, stageRetries, met = '' }) =>
      `  ${id}  sums ${sums.join(', ').padEnd(22)}  fetch failures ${fetchFailures}  stage retries ${stageRetries}  ${met}\n`,
  );
  process.stderr.write(`${title}\n${lines.join('')}`);
}

const [distribution, client] = [findDistribution(), findSparkClient()];
if (distribution && client) {
  describeOnNode(`Spark ${SPARK_VERSION} on Apache Uniffle ${distribution.version}`, () => {
    const env = new ShuffleTestEnv('spark', real(distribution));
    beforeAll(async () => {
      await env.uniffle.provideImages(env.node, IMAGES);
      await provideSparkImage(env.node, { client, javaHome: distribution.javaHome });
    });

    test.concurrent(
      'no application loses data to an upgrade, kubectl drain, a crash of the operator or a scale-in',
      async () => {
        const outcomes = await runThroughDisruptions(env, {
          name: 'drained',
          nodeName: 'node3',
          whileBusy: expectToBeKept,
        });
        print('With drains', outcomes);
        expect(outcomes.flatMap(({ met }) => met ?? [])).toEqual(REMOVALS);
        outcomes.forEach(expectIntact);
      },
      RUN_LIMIT_MS,
    );

    test.concurrent(
      'when the same shuffle servers are forced out, each causes a fetch failure',
      async () => {
        const outcomes = await runThroughDisruptions(env, {
          name: 'forced',
          nodeName: 'node4',
          whileBusy: forceOut,
        });
        print('With muster/force-delete', outcomes);
        expect(outcomes.flatMap(({ met }) => met ?? [])).toEqual(REMOVALS);
        for (const outcome of outcomes.filter(({ met }) => met)) {
          expect(outcome).toMatchObject({ succeeded: false, sums: [outcome.expectedSum] });
          expect(outcome.fetchFailures).toBeGreaterThan(0);
        }
        outcomes.filter(({ met }) => !met).forEach(expectIntact);
      },
      RUN_LIMIT_MS,
    );
  });
} else {
  test.skip('real Spark, which needs UNIFFLE_HOME and UNIFFLE_SPARK_CLIENT', () => undefined);
}
