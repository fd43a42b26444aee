import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { readReleased, releasedPath, ROOT } from './released.fixture.ts';

const read = (path) => parse(readFileSync(path, 'utf8'));
const currentSchema = () => read(join(ROOT, 'tools/chart/values.schema.json'));

/** Where `current` may refuse values that `released` accepts. Any new or changed constraint counts, but for a longer enum or anyOf. */
function narrowings(released, current, path = 'values') {
  if (!current) return [`${path} is gone`];
  const { description, properties, items, enum: choices, ...constraints } = current;
  const keepsAlternatives = released.anyOf?.every((one) =>
    current.anyOf?.some((each) => isDeepStrictEqual(one, each)),
  );
  return [
    ...Object.keys(constraints)
      .filter((keyword) => keyword !== 'anyOf' || !keepsAlternatives)
      .filter((keyword) => !isDeepStrictEqual(released[keyword], current[keyword]))
      .map((keyword) => `${path} has another ${keyword}`),
    ...(choices ? (released.enum ?? ['any value']) : [])
      .filter((choice) => !choices.includes(choice))
      .map((choice) => `${path} no longer takes ${choice}`),
    ...(items ? narrowings(released.items ?? {}, items, `${path}[]`) : []),
    ...Object.entries(released.properties ?? {}).flatMap(([key, each]) =>
      narrowings(each, properties?.[key], `${path}.${key}`),
    ),
  ];
}

test("the chart's schema accepts every value that the released one did", () => {
  expect(narrowings(readReleased('chart-schema'), currentSchema())).toEqual([]);
});

test('every released value has the same default', () => {
  expect(read(join(ROOT, 'tools/chart/values.yaml'))).toMatchObject(
    read(releasedPath('chart-values.generated.yaml')),
  );
});

test('the check notices a value that is gone, a choice or an alternative that is gone, and a changed type', () => {
  const changed = readReleased('chart-schema');
  delete changed.properties.image.properties.tag;
  changed.properties.logLevel.enum = ['info', 'warn', 'error', 'trace'];
  changed.properties.paused.type = 'string';
  changed.properties.trainingOperator.properties.jobDefaults.properties['muster/services'].anyOf.pop();
  expect(narrowings(readReleased('chart-schema'), changed)).toEqual([
    'values.paused has another type',
    'values.logLevel no longer takes debug',
    'values.image.tag is gone',
    'values.trainingOperator.jobDefaults.muster/services has another anyOf',
  ]);
});
