// Helm cannot run the operator's code, so templates/_job-defaults.tpl checks each default against the form that is
// described here. job-defaults.test.ts compares its verdicts with the operator's.

import { CHECKPOINT_SIGNALS, JOB_DEFAULT_KEYS, readJobDefaults, RULE_REASONS } from '@muster/crd-schema';

type Form =
  | { readonly type: 'pattern'; readonly pattern: string }
  | { readonly type: 'duration'; readonly leastNanoseconds: number }
  | { readonly type: 'text' }
  | { readonly type: 'rules'; readonly reasons: readonly string[] };

const oneOf = (...patterns: string[]): Form => ({ type: 'pattern', pattern: `^(${patterns.join('|')})$` });
const durationFrom = (leastNanoseconds: number): Form => ({ type: 'duration', leastNanoseconds });
const COUNT = '[1-9][0-9]{0,8}';

const FORMS: Readonly<Record<string, Form>> = {
  'muster/restart-scope': oneOf('pod', 'job'),
  'muster/restart-strategy': oneOf('recreate', 'in-place'),
  'muster/restart-grace': durationFrom(1),
  'muster/checkpoint-signal': oneOf(
    'off',
    ...CHECKPOINT_SIGNALS.map((name) => name.replace('SIG', '(SIG)?')),
  ),
  'muster/failure-rules': { type: 'rules', reasons: RULE_REASONS },
  'muster/startup-deadline': durationFrom(1),
  'muster/stall-timeout': durationFrom(1),
  'muster/progress-text': { type: 'text' },
  'muster/stall-action': oneOf('fail', 'report'),
  'muster/identical-failure-limit': oneOf('off', COUNT),
  'muster/lost-node-grace': durationFrom(1),
  'muster/avoid-node-after': oneOf('off', COUNT),
  'muster/finish-on': oneOf('pod', 'main-container'),
  'muster/success-policy': oneOf('default', 'all-replicas'),
  'muster/services': oneOf('per-replica', 'per-job'),
  'muster/backoff-limit': oneOf('off', '0', COUNT),
  'muster/clean-pod-policy': oneOf('All', 'Running', 'None'),
  'muster/active-deadline': durationFrom(1e9),
  'muster/ttl-after-finished': durationFrom(0),
};

/** The operator's own words for the accepted forms, taken from its refusal of a value that no key accepts. */
function acceptedForms(key: string): string | undefined {
  return readJobDefaults({ [key]: '\0' }).problems[0]?.message.replace(/(, not |}: ).*/s, (_, end) =>
    end === '}: ' ? '}' : '',
  );
}

/** The form of each key, for `files/job-defaults.generated.json`. */
export function jobDefaultForms(): object {
  return Object.fromEntries(
    JOB_DEFAULT_KEYS.map((key) => {
      if (!FORMS[key]) throw new Error(`Add the form of ${key} to tools/chart/src/job-defaults.ts`);
      return [key, { ...FORMS[key], message: acceptedForms(key) }];
    }),
  );
}
