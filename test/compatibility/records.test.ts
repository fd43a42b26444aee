import { describe, expect, test } from '@jest/globals';
import { RECORD_ANNOTATION, shuffleRecord, trainingRecord } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { shuffleController } from '@muster/rss-controller';
import { frameworks, trainingJobControllers } from '@muster/training-job-controller';
import { readReleased } from './released.fixture.ts';
import { disturb, resourceOf, runPods, sandboxOf } from './sandboxes.fixture.ts';

const FORMATS = { training: trainingRecord, shuffle: shuffleRecord };
const controllers = [...trainingJobControllers(frameworks), shuffleController()];
const samples = readReleased('records');

const textOf = (owner) => owner?.metadata?.annotations?.[RECORD_ANNOTATION];

function withRecord(sample, record) {
  const { metadata } = sample.owner;
  const annotations = { ...metadata.annotations, [RECORD_ANNOTATION]: JSON.stringify(record) };
  return { ...sample, owner: { ...sample.owner, metadata: { ...metadata, annotations } } };
}

/** The objects in a record that may gain fields, each under a key that stays the same while the object lasts. */
function partsOf(record) {
  const parts = [
    ['record', record],
    [`upgrade ${record.upgrade?.generation}`, record.upgrade],
    ...(record.nodes ?? []).map((node) => [`node ${node.name}`, node]),
    ...(record.history ?? []).flatMap((incident) => {
      const key = `incident ${incident.attempt}`;
      return [
        [key, incident],
        [`${key} first`, incident.first],
        [`${key} others`, incident.others],
      ];
    }),
    ...(record.drains ?? []).flatMap((drain) => {
      const key = `drain ${drain.uid} ${drain.startedAt}`;
      return [
        [key, drain],
        [`${key} quiet ${drain.quiet?.since}`, drain.quiet],
      ];
    }),
  ];
  return new Map(parts.filter(([, part]) => part));
}

/** Adds an unknown field to every part of a sample's record, lets the controller work, and looks at what it wrote. */
function rewriteWithUnknownFields(sample, using = controllers) {
  const record = JSON.parse(textOf(sample.owner));
  const marked = partsOf(record);
  for (const [key, part] of marked) part.addedLater = { key };
  const sandbox = sandboxOf(withRecord(sample, record), using);
  const lost = new Set();
  let rewrites = 0;
  let isErasing = false;
  sandbox.cluster.subscribe(({ before, after }) => {
    if (isErasing || after?.metadata.uid !== record.uid || textOf(after) === textOf(before)) return;
    rewrites += 1;
    for (const [key, part] of partsOf(JSON.parse(textOf(after) ?? '{}'))) {
      if (marked.has(key) && part.addedLater?.key !== key) lost.add(key);
    }
  });
  // Some samples have nothing left to record. Erasing the annotation makes the controller write it from memory.
  sandbox.plan();
  isErasing = true;
  sandbox.edit(resourceOf(sample.owner), sample.owner.metadata, {
    metadata: { annotations: { [RECORD_ANNOTATION]: null } },
  });
  isErasing = false;
  for (const step of [runPods, disturb, runPods]) step(sandbox);
  return { rewrites, lost: [...lost] };
}

test('the samples have every state and every optional field of the released records', () => {
  const values = [
    ...['Fail', 'Restart', 'RestartFree', 'pod', 'job'],
    ...['Upgrade', 'Request', 'Eviction', 'ScaleIn', 'Teardown'],
    ...['Identifying', 'Excluding', 'Emptying', 'Drained', 'Replacing', 'Readmitting'],
    ...['FullUpgrade', 'PartitionUpgrade', 'SpecificUpgrade', 'FullRestart'],
  ];
  const fields = [
    ...[
      'replacements',
      'succeeded',
      'replacing',
      'removing',
      'newestGoing',
      'incidents',
      'restarting',
      'notBefore',
    ],
    ...[
      'streak',
      'restartedAt',
      'isUp',
      'nodes',
      'notedUpTo',
      'served',
      'inPlace',
      'limit',
      'others',
      'recoveredAt',
    ],
    ...['quiet', 'drainedAt', 'stopped', 'unproven', 'partition', 'chosen', 'synced'],
  ];
  const all = samples.map(({ owner }) => textOf(owner)).join();
  expect(
    [...values.map((value) => `:"${value}"`), ...fields.map((field) => `"${field}":`)].filter(
      (text) => !all.includes(text),
    ),
  ).toEqual([]);
});

describe.each(samples)('a released $controller record with $title', (sample) => {
  const { parse, format } = FORMATS[sample.controller];
  const text = textOf(sample.owner);

  test('is read whole, and written back the same', () => {
    const parsed = parse(text, sample.owner.metadata.uid);
    expect(parsed.kind).toBe('valid');
    expect(JSON.parse(format(parsed.record))).toEqual(JSON.parse(text));
  });

  test('keeps its unknown fields when the controller rewrites it', () => {
    const { rewrites, lost } = rewriteWithUnknownFields(sample);
    // The record of a job that has failed for good is never written again.
    const hasFailed = JSON.parse(text).history?.at(-1).action === 'Fail';
    expect(rewrites > 0).toBe(!hasFailed);
    expect(lost).toEqual([]);
  });

  test('with a newer version is left alone, with a warning', () => {
    const sandbox = sandboxOf(withRecord(sample, { ...JSON.parse(text), version: 2 }), controllers);
    for (const step of [runPods, disturb]) step(sandbox);
    for (const pod of sandbox.list(Pods)) sandbox.remove(Pods, pod.metadata);
    sandbox.settle();
    expect(sandbox.writes).toEqual([]);
    expect(sandbox.events).toMatchObject([{ type: 'Warning', reason: 'RecordVersionUnsupported' }]);
    expect(JSON.parse(textOf(sandbox.get(resourceOf(sample.owner), sample.owner.metadata))).version).toBe(2);
  });
});

test.each(['training', 'shuffle'])('the check notices a %s controller that drops unknown fields', (name) => {
  const forgetful = controllers.map((controller) => ({
    ...controller,
    plan(...inputs) {
      const plan = controller.plan(...inputs);
      const text = plan.patch && textOf(plan.patch.value);
      if (!text) return plan;
      const stripped = JSON.stringify(
        JSON.parse(text, (key, value) => (key === 'addedLater' ? undefined : value)),
      );
      return {
        ...plan,
        patch: { ...plan.patch, value: { metadata: { annotations: { [RECORD_ANNOTATION]: stripped } } } },
      };
    },
  }));
  const sample = samples.find(({ controller }) => controller === name);
  expect(rewriteWithUnknownFields(sample, forgetful).lost).toContain('record');
});
