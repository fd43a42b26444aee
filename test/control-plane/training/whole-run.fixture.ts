import { expect } from '@jest/globals';
import { Pods, Services } from '@muster/kube-client';
import { LABEL } from './jobs.fixture.ts';
import { envLines, ExpectedChildren, portsOf } from './expected-children.fixture.ts';
import { conditionsOf, type Scenario } from './scenario.fixture.ts';

const byName = <T extends { name: string }>(items: T[]) =>
  Object.fromEntries(items.map((item) => [item.name, item]));

/** Checks a submitted job's children against what Kubeflow's operator would create, then runs it to Succeeded. */
export async function expectWholeRun(s: Scenario): Promise<void> {
  const expected = new ExpectedChildren(s.manifest, s.namespace);
  const { kind } = s.manifest;
  const uids = await s.hasExactly(
    Pods,
    expected.pods.map(({ name }) => name),
  );
  await s.hasExactly(
    Services,
    expected.services.map(({ name }) => name),
  );
  await expectChildren(s, expected);
  await s.reaches('Created');

  await s.runPods(...Object.keys(uids));
  for (const type of expected.types) await s.counts(type, { active: expected.count(type) });
  const running = await s.reaches('Running');
  expect(await s.uids(Pods)).toEqual(uids);
  expect(running.status?.replicaStatuses?.Worker?.selector).toBe(
    ['PyTorchJob', 'PaddleJob', 'JAXJob'].includes(kind)
      ? `${LABEL}job-name=${s.name},${LABEL}operator-name=${kind.toLowerCase()}-controller,${LABEL}replica-type=worker`
      : undefined,
  );

  for (const name of expected.names(expected.leadType)) await s.exitPod(name, 0);
  const done = await s.reaches('Succeeded');
  expect(conditionsOf(done)).toEqual([
    `Created=True ${kind}Created`,
    `Running=False ${kind}Running`,
    `Succeeded=True ${kind}Succeeded`,
  ]);
  const wholeSeconds = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
  expect(done.status).toMatchObject({ startTime: wholeSeconds, completionTime: wholeSeconds });
  // Any write to the spec, even of a default, would have raised the generation.
  expect(done.metadata.generation).toBe(1);
  for (const type of expected.types) await s.counts(type, { succeeded: expected.count(type) });
}

async function expectChildren(s: Scenario, expected: ExpectedChildren): Promise<void> {
  const [pods, services, owners] = await Promise.all([s.list(Pods), s.list(Services), s.owners()]);
  for (const { metadata } of [...pods, ...services]) expect(metadata.ownerReferences).toEqual(owners);

  const seenPods = pods.map(({ metadata: { name, labels, annotations, finalizers }, spec }) => ({
    name,
    labels,
    annotations,
    finalizers,
    hostname: spec?.hostname,
    subdomain: spec?.subdomain,
    restartPolicy: spec?.restartPolicy,
    initContainers: (spec?.initContainers ?? []).map((container) => container.name),
    containers: spec?.containers.map((container) => {
      const { name, image, command, args, env } = container;
      return { name, image, command, args, ports: portsOf(container), env: envLines(env) };
    }),
  }));
  expect(byName(seenPods)).toEqual(byName(expected.pods));

  const seenServices = services.map(({ metadata: { name, labels, annotations }, spec }) => ({
    name,
    labels,
    annotations,
    selector: spec?.selector,
    clusterIP: spec?.clusterIP,
    publishNotReadyAddresses: spec?.publishNotReadyAddresses,
    ports: spec?.ports?.map(({ name, port }) => ({ name, port })),
  }));
  expect(byName(seenServices)).toEqual(byName(expected.services));
}
