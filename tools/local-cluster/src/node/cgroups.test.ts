import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { delegationProblem, parseHierarchies, placeNode } from './cgroups.ts';

const mount = (root: string, at: string, type: string, options: string) =>
  `30 25 0:26 ${root} /sys/fs/cgroup${at} rw shared:9 - ${type} ${type} ${options}`;

test('on a hybrid machine the node goes under our own cgroup in each hierarchy', () => {
  const mounts = [
    mount('/', '/cpu,cpuacct', 'cgroup', 'rw,cpu,cpuacct'),
    mount('/', '/systemd', 'cgroup', 'rw,xattr,name=systemd'),
    mount('/', '/unified', 'cgroup2', 'rw'),
  ];
  const hierarchies = parseHierarchies(
    '3:rdma:/\n2:cpu,cpuacct:/a\n1:name=systemd:/b\n0::/c',
    mounts.join('\n'),
  );

  expect(placeNode(hierarchies, 'n').map(({ hierarchy, daemons }) => [hierarchy.options, daemons])).toEqual([
    ['cpu,cpuacct', '/sys/fs/cgroup/cpu,cpuacct/a/n'],
    ['none,name=systemd', '/sys/fs/cgroup/systemd/b/n'],
    ['rw', '/sys/fs/cgroup/unified/c/n'],
  ]);
});

test('in a container whose mount shows only its own subtree, the path is not repeated', () => {
  const hierarchies = parseHierarchies('4:memory:/box/1', mount('/box/1', '/memory', 'cgroup', 'rw,memory'));
  expect(placeNode(hierarchies, 'n')).toMatchObject([{ root: '/sys/fs/cgroup/memory/n' }]);
});

describe('on cgroup v2', () => {
  const ALL = 'cpuset cpu io memory pids';
  let top: string;
  beforeEach(() => void (top = mkdtempSync(join(tmpdir(), 'cgroups-'))));
  afterEach(() => rmSync(top, { recursive: true }));

  function place(own: string, files: Record<string, string>) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(top, name)), { recursive: true });
      writeFileSync(join(top, name), `${content}\n`);
    }
    return placeNode([{ mountPoint: top, type: 'cgroup2', options: 'rw', own: join(top, own) }], 'n');
  }

  test('the node goes under the nearest ancestor that delegates all it needs, with its daemons in a leaf', () => {
    const placements = place('a/b/c', {
      'a/cgroup.subtree_control': ALL,
      'a/b/cgroup.subtree_control': 'memory pids',
      'a/b/c/cgroup.subtree_control': '',
    });
    expect(placements).toMatchObject([{ root: join(top, 'a/n'), daemons: join(top, 'a/n/daemons') }]);
    expect(placements.map(delegationProblem)).toEqual([undefined]);
  });

  test.each([
    ['a controller is missing', { 'cgroup.controllers': 'cpu memory pids' }, 'cpuset'],
    [
      `a container's root holds processes`,
      { 'cgroup.controllers': ALL, 'cgroup.type': 'domain', 'cgroup.procs': '1' },
      'holds processes',
    ],
  ])('it says so when %s', (_, files, cause) => {
    expect(place('', { 'cgroup.subtree_control': '', ...files }).map(delegationProblem)).toEqual([
      expect.stringContaining(cause),
    ]);
  });
});
