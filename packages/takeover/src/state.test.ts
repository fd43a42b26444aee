import { expect, test } from '@jest/globals';
import { formatState, parseState, type State } from './state.ts';

const state: State = {
  direction: 'takeover',
  step: 'stop-old',
  staleGroups: ['shuffle'],
  old: [{ program: 'rss-webhook', namespace: 'kube-system', name: 'w', replicas: 2 }],
  configurations: {
    training: {
      metadata: { labels: {}, annotations: {} },
      webhooks: [{ name: 'a', clientConfig: { caBundle: 'AA==' }, fieldOfALaterKubernetes: 1 }],
    },
  },
};

test('the state is read back as it was written', () =>
  expect(parseState(formatState(state), 'it')).toEqual(state));

test.each([
  [undefined, 'it has no JSON under state.json'],
  ['{"version":2}', 'use a newer kubectl muster'],
  ['[]', 'it is damaged at state.json'],
  [formatState({ ...state, old: [{ ...state.old[0], replicas: -1 }] }), 'it is damaged at old.0.replicas'],
])('a damaged state is refused with the field and the fix (%#)', (text, words) => {
  expect(() => parseState(text, 'it')).toThrow(words);
});
