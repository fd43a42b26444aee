import { expect, test } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';
import { jobOf, podOf } from '../objects.fixture.ts';

const recordOfVersion2 = (uid: string) =>
  JSON.stringify({ version: 2, uid, revision: 7, history: 'reshaped' });

function job(runPolicy = {}) {
  const { object } = jobOf(0, 'Running');
  const annotations = { 'muster/record': recordOfVersion2('job'), 'muster/restart-requested': 'earlier' };
  return { ...object, metadata: { ...object.metadata, annotations }, spec: { ...object.spec, runPolicy } };
}

const shuffleService = {
  metadata: {
    name: 'spark',
    namespace: 'lab',
    uid: 'rss',
    annotations: { 'muster/record': recordOfVersion2('rss') },
  },
  status: { phase: 'Running' },
};

const shuffleServer = {
  metadata: {
    name: 'rss-shuffle-server-spark-0',
    namespace: 'lab',
    uid: 'server',
    labels: { 'uniffle.apache.org/shuffle-server': 'true' },
    annotations: { 'uniffle.apache.org/rss-name': 'spark' },
  },
};

const cluster = (runPolicy = {}) =>
  serve({
    pytorchjobs: [job(runPolicy)],
    remoteshuffleservices: [shuffleService],
    pods: [podOf('master', 0), shuffleServer],
  });

const LEFT_ALONE = /a newer release of Muster wrote the record of \S+; an older operator leaves it alone/;

test.each(['mnist', 'spark'])('status says that the record of %s is newer, not damaged', async (name) => {
  const server = await cluster();
  const { out, err, code } = await server.muster('status', name, '-o', 'json').ended;
  expect(JSON.parse(out).damage).toBe(
    'its muster/record has version 2, which is newer than this kubectl muster reads',
  );
  expect(err).toContain('has version 2');
  expect(err).toMatch(LEFT_ALONE);
  expect([code, server.patches]).toEqual([0, []]);
});

test.each(['mnist', 'spark'])('why says that the record of %s is newer, and what to do', async (name) => {
  const server = await cluster();
  const { out } = await server.muster('why', name).ended;
  expect(out).toMatch(
    /Evidence\n[^]*has version 2, from a newer release[^]*What to do\n {2}Upgrade kubectl muster/,
  );
  expect(out).not.toContain('damaged');
  expect(server.patches).toEqual([]);
});

test.each([
  ['suspend mnist', {}, { metadata: { uid: 'job' }, spec: { runPolicy: { suspend: true } } }],
  ['resume mnist', { suspend: true }, { metadata: { uid: 'job' }, spec: { runPolicy: { suspend: false } } }],
  [
    'restart mnist',
    {},
    { metadata: { uid: 'job', annotations: { 'muster/restart-requested': expect.any(String) } } },
  ],
  [
    'drain rss-shuffle-server-spark-0',
    {},
    { metadata: { uid: 'server', annotations: { 'muster/drain': 'true' } } },
  ],
])('%s warns of a newer record once, and does not write to it', async (line, runPolicy, patch) => {
  const server = await cluster(runPolicy);
  const { err, code } = await server.muster(...line.split(' ')).ended;
  expect(err.trimEnd().split('\n')).toEqual([expect.stringMatching(LEFT_ALONE)]);
  expect([code, server.patches]).toEqual([0, [patch]]);
});
