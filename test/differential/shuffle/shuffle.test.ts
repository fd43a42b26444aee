import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { type ShuffleService, validateShuffleService } from '@muster/crd-schema';
import { type Cluster, startOperator } from '@muster/local-cluster';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { diff, formatDifference, type Snapshot } from '../compare/diff.fixture.ts';
import { RuleSet } from '../compare/rules.fixture.ts';
import { type Case, corpusCases, hasCorpus, upstreamCrd } from './cases.fixture.ts';
import { generateCase } from './generate.fixture.ts';
import { CONF_RULES } from './rules/conf.fixture.ts';
import { OBJECT_RULES } from './rules/objects.fixture.ts';
import { POD_RULES } from './rules/pods.fixture.ts';
import { at, type RuleContext } from './rules/context.fixture.ts';
import { SPEC_RULES } from './rules/spec.fixture.ts';
import { Side, waitUntilNone } from './side.fixture.ts';
import { ShuffleServices, snapshots } from './snapshot.fixture.ts';
import { startUniffle } from './uniffle.fixture.ts';

jest.setTimeout(1_800_000);

const GENERATED = Number(process.env.DIFFERENTIAL_SERVICES ?? 75);
const DEFAULT_SEED = '1';
const {
  UNIFFLE_CONTROLLER_BINARY: binary = '',
  DIFFERENTIAL_SEED: seed = DEFAULT_SEED,
  DIFFERENTIAL_SERVICE: only,
} = process.env;

const rules = new RuleSet<RuleContext>([...OBJECT_RULES, ...POD_RULES, ...CONF_RULES, ...SPEC_RULES]);
const generated = Array.from({ length: GENERATED }, (_, index) => generateCase(seed, index));
const cases = [...corpusCases(), ...generated].filter(({ id }) => !only || id === only);
const edited = cases.filter(({ edit }) => edit);
const unedited = cases.filter(({ edit }) => !edit);

test('every rule has its row in the docs', () => {
  expect(rules.undocumented(new URL('../../../docs/differences.md', import.meta.url))).toEqual([]);
});

test('there are services to compare, and all are valid', () => {
  const { apiVersion, kind } = ShuffleServices;
  const services = cases.flatMap(({ name, spec, edit = spec }) =>
    [spec, edit].map((each) => ({ apiVersion, kind, metadata: { name }, spec: each }) as ShuffleService),
  );
  expect(services).not.toEqual([]);
  expect(services.flatMap((service) => validateShuffleService(service).errors)).toEqual([]);
});

const canRun = binary !== '' && hasCorpus;
if (!canRun)
  process.stderr.write(
    "Comparing with Uniffle's controller needs UNIFFLE_CONTROLLER_BINARY, and its CRD in the corpus.\n",
  );

(canRun ? describe : describe.skip)("beside Uniffle's controller", () => {
  // Leader election is off, because on a busy machine the burst of work could delay a renewal and end the operator.
  const startMuster = (cluster: Cluster) =>
    startOperator(cluster, { app: 'rss-operator', args: ['--leader-election=false'] });
  let muster: Side;
  let uniffle: Side;
  let created: Record<string, Snapshot>;

  beforeAll(async () => {
    [muster, uniffle] = await Promise.all([Side.open(), Side.open(upstreamCrd())]);
    await muster.switchController(startMuster);
    await uniffle.switchController((cluster) => startUniffle(cluster, binary));
  });

  afterAll(async () => {
    await Promise.all([muster?.close(), uniffle?.close()]);
    process.stderr.write(
      `${cases.length} services, ${edited.length} edits. Rules needed:\n${rules.summary()}\n`,
    );
  });

  async function expectNone(findings: () => Promise<string[]>): Promise<void> {
    const left = await waitUntilNone(findings);
    const replay = `Replay one with DIFFERENTIAL_SEED=${seed} DIFFERENTIAL_SERVICE=<name>`;
    if (left.length > 0)
      throw new Error(`${left.length} unexplained. ${replay}\n\n${left.slice(0, 60).join('\n')}`);
  }

  /** Compares repeatedly until the rules explain every difference. */
  async function compare(some: readonly Case[], before?: Record<string, Snapshot>): Promise<void> {
    let explanations: ReturnType<typeof rules.explain>[] = [];
    await expectNone(async () => {
      const [a, b] = await Promise.all([snapshots(muster.client, some), snapshots(uniffle.client, some)]);
      explanations = some.map((given) => {
        const [ours = {}, theirs = {}] = [a[given.id], b[given.id]];
        const spec = (before && given.edit) ?? given.spec;
        return rules.explain(diff(ours, theirs), { given, spec, ours, theirs, before: before?.[given.id] });
      });
      return explanations.flatMap(({ unexplained }, index) =>
        unexplained.map((each) => `${some[index]?.id}: ${formatDifference(each)}`),
      );
    });
    for (const explanation of explanations) rules.record(explanation);
  }

  test(`makes the same objects for ${cases.length} new services`, async () => {
    await Promise.all([muster.submit(cases), uniffle.submit(cases)]);
    created = await snapshots(muster.client, cases);
    await compare(cases);
  });

  test(`makes the same objects once ${edited.length} of them get a new spec and a sync`, async () => {
    await Promise.all([muster.edit(edited), uniffle.edit(edited)]);
    await compare(edited, created);
  });

  test(`takes over the other ${unedited.length} without changing a server's template`, async () => {
    const servers = (all: Record<string, Snapshot>) =>
      unedited.map(({ id, name }) => [id, at(all[id]?.[`StatefulSet/rss-shuffle-server-${name}`], 'spec')]);
    const before = await snapshots(uniffle.client, unedited);
    await uniffle.switchController(startMuster);

    // It has finished when it has recorded the servers, and has labelled every child as it does its own.
    const musterMetadata = (snapshot: Snapshot = {}, key: string) => {
      const metadata = at<ObjectMeta>(snapshot[key], 'metadata');
      return JSON.stringify([metadata?.labels, Boolean(metadata?.annotations?.['muster/record'])]);
    };
    await expectNone(async () => {
      const after = await snapshots(uniffle.client, unedited);
      return unedited.flatMap(({ id }) =>
        Object.keys(created[id] ?? {})
          .filter((key) => musterMetadata(after[id], key) !== musterMetadata(created[id], key))
          .map((key) => `${id}: ${key} was not taken over`),
      );
    });
    expect(servers(await snapshots(uniffle.client, unedited))).toEqual(servers(before));
  });

  // Another seed may miss a rare case by chance.
  (only || seed !== DEFAULT_SEED ? test.skip : test)('has needed every rule', () => {
    expect(rules.unused()).toEqual([]);
  });
});
