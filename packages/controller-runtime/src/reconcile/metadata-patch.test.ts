import { expect, test } from '@jest/globals';
import { metadataPatch } from './metadata-patch.ts';

const owner = { metadata: { labels: { same: 'a', changed: 'b', surplus: 'c', other: 'd' } } };

test('sets what differs, removes what is unwanted, and mentions nothing else', () => {
  const labels = { same: 'a', changed: 'x', surplus: undefined, absent: undefined };
  expect(metadataPatch(owner, { labels, annotations: { added: '' } })).toStrictEqual({
    value: { metadata: { labels: { changed: 'x', surplus: null }, annotations: { added: '' } } },
  });
});

test('is no patch at all for an owner that is as wanted', () => {
  expect(metadataPatch(owner, { labels: { same: 'a' }, annotations: { absent: undefined } })).toBeUndefined();
});
