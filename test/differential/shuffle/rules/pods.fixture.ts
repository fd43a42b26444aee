import type { Container, Volume } from '@muster/kubernetes-api/core/v1';
import type { Difference } from '../../compare/diff.fixture.ts';
import { at, kindOf, same, type ShuffleRule, type RuleContext, specsOf } from './context.fixture.ts';

const POD = 'spec.template.spec';
const SCRIPT =
  /^spec\.template\.spec\.(containers\[0\]\.lifecycle\.preStop\.exec|initContainers\[0\])\.command\[2\]$/;
const LIST = /^spec\.template\.spec\.(volumes|(containers\[0\]|initContainers\[0\])\.volumeMounts)(?=\[)/;

const steps = (script: unknown) => String(script).split(';').sort();

/** The script after the kubelet has unescaped `$$` and a shell has removed the quotes. */
const unquoted = (script: unknown) =>
  String(script)
    .replaceAll('$$', '$')
    .split(`'\\''`)
    .map((part) => part.replaceAll("'", ''))
    .join("'");

/** Whether Muster's list equals Uniffle's with the host paths sorted and every other item left in place. */
function isReordered({ object, path }: Difference, { ours, theirs }: RuleContext): boolean {
  const list = LIST.exec(path)?.[0];
  if (!list) return false;
  const hosts = new Map(
    at<Volume[]>(theirs[object], `${POD}.volumes`)
      ?.filter(({ hostPath }) => hostPath?.type === 'DirectoryOrCreate')
      .map(({ name, hostPath }) => [name, hostPath?.path ?? '']),
  );
  const items = at<{ name: string }[]>(theirs[object], list) ?? [];
  const sorted = items
    .filter(({ name }) => hosts.has(name))
    .sort((a, b) => (`${hosts.get(a.name)}` < `${hosts.get(b.name)}` ? -1 : 1));
  return same(
    at(ours[object], list),
    items.map((item) => (hosts.has(item.name) ? sorted.shift() : item)),
  );
}

export const POD_RULES: ShuffleRule[] = [
  { row: 'Host paths', aspect: 'order of volumes and mounts', explains: isReordered },
  {
    row: 'Host paths',
    aspect: 'order of commands',
    explains: ({ path, ours, theirs }) => SCRIPT.test(path) && same(steps(ours), steps(theirs)),
  },
  {
    row: 'Host paths',
    aspect: 'quotes',
    explains: ({ path, ours, theirs }) =>
      SCRIPT.test(path) &&
      same(steps(unquoted(ours)), steps(theirs)) &&
      steps(ours).every((step) => !/'[\w/.-]*'(\/\*)?$/.test(step) || step.includes(`'\\''`)),
  },
  {
    row: '`init-log-dir`',
    explains({ object, path, ours }, context) {
      const container = at<Container>(context.theirs[object], `${POD}.initContainers[1]`);
      const mounted = container?.volumeMounts?.[0]?.mountPath;
      return (
        path === `${POD}.initContainers[1].command[2]` &&
        unquoted(ours) === `mkdir -p ${mounted} && chmod -R 777 ${mounted}`
      );
    },
  },
  {
    row: '`coordinator.securityContext`',
    explains(difference, context) {
      const { object, path } = difference;
      const [ours, theirs] = [context.ours, context.theirs].map((side) =>
        at<object>(side[object], `${POD}.securityContext`),
      );
      const entries = (context: object = {}) => Object.entries(context).sort();
      return (
        kindOf(difference) === 'Deployment' &&
        path.startsWith(`${POD}.securityContext.`) &&
        same(theirs, {}) &&
        specsOf(context).some(({ coordinator }) => same(entries(ours), entries(coordinator.securityContext)))
      );
    },
  },
  {
    row: 'Newer pod fields, such as `appArmorProfile`',
    explains: ({ path, ours, theirs }) =>
      path.endsWith('.securityContext.appArmorProfile.type') &&
      ours === 'RuntimeDefault' &&
      theirs === undefined,
  },
];
