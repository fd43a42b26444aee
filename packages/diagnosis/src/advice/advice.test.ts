import { expect, test } from '@jest/globals';
import { CASES } from '../cases.fixture.ts';
import { diagnoseCase } from '../diagnose.fixture.ts';
import { condition, incident, job, pod, unschedulable, waiting, withWorker } from '../objects.fixture.ts';

const rolesOf = ({ object }) => Object.values(object.spec.pytorchReplicaSpecs ?? {});
const specsOf = (situation) =>
  [...rolesOf(situation).map(({ template }) => template), ...situation.pods].map(({ spec }) => spec);
const containersOf = (situation) => specsOf(situation).flatMap(({ containers }) => containers);
const hasFailed = ({ object }) => !!object.status?.conditions?.some(({ type }) => type === 'Failed');
const annotated =
  (key) =>
  ({ object }) =>
    !!object.metadata.annotations?.[`muster/${key}`];
const mentions =
  (pattern) =>
  ({ says, cause, when, ...objects }) =>
    pattern.test(JSON.stringify(objects));
const not = (holds) => (situation) => !holds(situation);

/** Each variant changes a copy of a case. */
const VARIANTS = {
  'as it is': () => {},
  'with everything set': (situation) => {
    situation.object.metadata.annotations = {
      'muster/restart-scope': 'job',
      'muster/failure-rules': '[{action: Fail, exitCodes: [2]}]',
      'muster/lost-node-grace': '1m',
      'muster/finish-on': 'main-container',
      'muster/stall-timeout': '1m',
      'muster/stall-action': 'report',
      'muster/progress-text': 'step',
      'muster/identical-failure-limit': '5',
    };
    for (const spec of specsOf(situation))
      Object.assign(spec, { imagePullSecrets: [{ name: 'key' }], priorityClassName: 'low' });
    for (const container of containersOf(situation))
      Object.assign(container, {
        terminationMessagePolicy: 'FallbackToLogsOnError',
        env: [{ name: 'PYTHONUNBUFFERED', value: '1' }],
      });
  },
  'with nothing set and no log kept': (situation) => {
    situation.keptAttempts = [];
    for (const container of containersOf(situation)) delete container.resources;
    for (const spec of specsOf(situation)) delete spec.nodeSelector;
    for (const { template } of rolesOf(situation)) delete template.spec.nodeName;
  },
  'with one replica': (situation) => {
    delete situation.object.spec.pytorchReplicaSpecs?.Master;
    for (const role of rolesOf(situation)) role.replicas = 1;
    situation.pods = situation.pods.slice(-1);
  },
  'after it has failed': (situation) => {
    if (!hasFailed(situation) && rolesOf(situation).length > 0)
      situation.object.status = { conditions: [condition('Failed')] };
  },
};

/** Advice, and when it does not fit. */
const MISFITS = [
  [/terminationMessagePolicy/, mentions(/FallbackToLogsOnError|"error":/)],
  [/imagePullSecrets/, mentions(/imagePullSecrets|"message":"(ErrImagePull: )?not found"/)],
  [/priorityClassName/, mentions(/priorityClassName/)],
  [/PYTHONUNBUFFERED/, mentions(/PYTHONUNBUFFERED/)],
  [/nodeName/, (situation) => !rolesOf(situation).some(({ template }) => template.spec.nodeName)],
  [/nodeSelector/, not(mentions(/nodeSelector/))],
  [/limits\.memory/, not(mentions(/"limits":/))],
  [/fewer replicas|the replicas\./, (situation) => rolesOf(situation).length === 1],
  ...[
    'restart-scope',
    'failure-rules',
    'lost-node-grace',
    'finish-on',
    'stall-action',
    'progress-text',
    'identical-failure-limit',
  ].map((key) => [new RegExp(`muster/${key}`), annotated(key)]),
  [/muster\/stall-timeout=/, annotated('stall-timeout')],
  [/--attempt/, mentions(/"keptAttempts":\[\]/)],
  [/really uses/, not(mentions(/low on/))],
  [/sizeLimit/, not(mentions(/exceeds the limit/))],
  [/drained/, not(mentions(/EvictionByEvictionAPI/))],
  [/DNS/, ({ pods }) => pods[0]?.status.phase !== 'Running'],
  [/higher runPolicy\.backoffLimit/, mentions(/"repeats":/)],
  [/raise muster\/startup-deadline/, mentions(/ErrImagePull/)],
  [/muster (restart|wait|suspend|exec)|kubectl annotate|\b[Ww]ait for/, hasFailed],
  [/muster rerun/, not(hasFailed)],
];

const misfitsIn = (advice, situation) =>
  advice.filter((line) =>
    MISFITS.some(([pattern, isRuledOut]) => pattern.test(line) && isRuledOut(situation)),
  );

const TABLE = Object.entries(VARIANTS).flatMap(([variant, change]) =>
  CASES.map((each) => {
    const situation = JSON.parse(JSON.stringify(each));
    change(situation);
    return { variant, situation, advice: diagnoseCase(situation).next };
  }),
);

test.each(Object.keys(VARIANTS))('no advice names what is set or ruled out, in any case %s', (variant) => {
  const misfits = TABLE.filter((row) => row.variant === variant).flatMap(({ situation, advice }) =>
    misfitsIn(advice, situation).map((line) => `${situation.cause} when ${situation.when}: ${line}`),
  );
  expect(misfits).toEqual([]);
});

test.each(MISFITS)(
  'the advice %s is given in some case, and would be caught in another',
  (pattern, isRuledOut) => {
    const given = TABLE.flatMap(({ advice }) => advice).filter((line) => pattern.test(line));
    const { situation } = TABLE.find((row) => isRuledOut(row.situation));
    expect(given).not.toEqual([]);
    expect(misfitsIn(given, situation)).toEqual(given);
  },
);

const drained = (options, more = {}) =>
  diagnoseCase({
    object: job({ conditions: [condition('Failed')], restartPolicy: 'Never', ...options }),
    pods: [],
    record: {
      history: [{ ...CASES.find(({ when }) => when.includes('a drain ends')).record.history[0], ...more }],
    },
  }).next.join('\n');

test('a job that a drain ended is told so, and not to request more', () => {
  expect(drained({})).toMatch(
    /node gpu-7 was drained[^]*restart-scope: job would have saved[^]*backoffLimit[^]*rerun/,
  );
  expect(drained({})).not.toMatch(/request|memory/i);
});

test('a drained job is told of the rule or the limit that ended it', () => {
  const annotations = { 'muster/failure-rules': '[{action: Fail, reasons: [Evicted]}]' };
  expect(drained({ metadata: { annotations } })).toContain('gives this the action Fail');
  expect(drained({}, { limit: 'it has reached its backoff limit of 0' })).toContain('RestartFree');
});

test('a node that is not ready, but can be reached, is no case for lost-node-grace', () => {
  const situation = structuredClone(CASES.find(({ cause }) => cause === 'NodeLost'));
  situation.node.status.conditions[0].status = 'False';
  expect(diagnoseCase(situation)).toMatchObject({
    cause: 'NodeLost',
    next: ['Have an administrator look at node lost.'],
  });
});

test('a template that has been corrected only needs a restart', () => {
  const object = job({ spec: { containers: [{ name: 'pytorch', image: 'train:2' }] } });
  expect(diagnoseCase({ object, pods: withWorker(waiting('ErrImagePull')) }).next).toEqual([
    expect.stringMatching(/^The template was edited .*\(image.*kubectl muster restart -n n pytorchjob\/j$/),
  ]);
});

test.each([
  [
    'exceeded quota: q, requested: cpu=8, used: cpu=0, limited: cpu=4',
    'It asks for more than the whole quota',
  ],
  ['exceeded quota: q, requested: cpu=2, used: cpu=3, limited: cpu=4', 'Wait for other work'],
  ['Could not create pod p: failed calling webhook "w": timeout', 'The admission webhook does not answer'],
  ['Could not create Service s: denied', 'Have the admission policy'],
])('after "%s" it advises "%s"', (message, advice) => {
  expect(diagnoseCase({ pods: [], events: [['FailedCreatePod', message]] }).next[0]).toContain(advice);
});

test('more time is advised only for a job that it could have helped', () => {
  const object = job({
    conditions: [condition('Failed', 'It was active for longer than its deadline of 5 s.')],
  });
  const advises = (one) =>
    diagnoseCase({ object, pods: [one] })
      .next.join()
      .includes('activeDeadlineSeconds');
  expect([
    advises(unschedulable('master-0', 'Insufficient cpu')),
    advises(pod('master-0', waiting('ErrImagePull'))),
  ]).toEqual([true, false]);
});

test.each([
  [[1], 'Read the end of its log: kubectl muster logs -n n pytorchjob/j --attempt 1'],
  [
    undefined,
    'Read the end of its log, if the operator kept it: kubectl muster logs -n n pytorchjob/j --attempt 1',
  ],
  [[2], undefined],
])('with the kept logs %j, the advice on the log is: %s', (keptAttempts, advice) => {
  const record = { restarting: true, history: [incident('Error', 'Restart')] };
  expect(diagnoseCase({ pods: [], record, keptAttempts }).next.find((line) => line.includes('logs'))).toBe(
    advice,
  );
});
