import { expect, test } from '@jest/globals';
import { portsOf, samePorts } from './ports.ts';

const ports = (...declared) =>
  portsOf(
    {
      containers: [
        { name: 'side', ports: [{ containerPort: 99 }] },
        { name: 'main', ports: declared },
      ],
    },
    'main',
    'default',
  );

test("only the main container's ports are taken, in order and with their protocol", () => {
  expect(ports({ name: 'b', containerPort: 2 }, { name: 'a', containerPort: 1, protocol: 'UDP' })).toEqual([
    { name: 'b', port: 2 },
    { name: 'a', port: 1, protocol: 'UDP' },
  ]);
  expect(portsOf({ containers: [] }, 'main')).toEqual([]);
});

test('unnamed ports are named for their protocol and number, without repeating a declared name', () => {
  const named = ports(
    { containerPort: 53 },
    { containerPort: 53, protocol: 'UDP' },
    { containerPort: 80 },
    { name: 'tcp-80', containerPort: 81 },
  );
  expect(named.map(({ name }) => name)).toEqual(['tcp-53', 'udp-53', 'tcp-80-unnamed', 'tcp-80']);
});

test('a repeated number appears once, under the preferred name', () => {
  expect(
    ports(
      { name: 'mine', containerPort: 1, protocol: 'TCP' },
      { containerPort: 2 },
      { name: 'default', containerPort: 1 },
    ),
  ).toEqual([
    { name: 'default', port: 1 },
    { name: 'tcp-2', port: 2 },
  ]);
});

test("order and the API server's defaults make no difference", () => {
  const wanted = [
    { name: 'a', port: 1 },
    { name: 'b', port: 2 },
  ];
  const stored = [
    { name: 'b', port: 2, protocol: 'TCP', targetPort: 2, nodePort: 30001 },
    { name: 'a', port: 1, protocol: 'TCP', targetPort: 1 },
  ];
  expect(samePorts(stored, wanted)).toBe(true);
  for (const edit of [{ targetPort: 9 }, { protocol: 'UDP' }, { name: 'c' }])
    expect(samePorts([{ ...stored[0], ...edit }, stored[1]], wanted)).toBe(false);
});
