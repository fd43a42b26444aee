import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { eventMessage, eventName } from './event-text.ts';

it('makes a DNS subdomain of any name', () => {
  const names = fc.string({ unit: fc.constantFrom(...'aZ9.-:é'), maxLength: 300, size: 'max' });
  const property = fc.property(names, (name) => {
    const made = eventName(name);
    expect(made.length).toBeLessThanOrEqual(253);
    for (const label of made.split('.')) expect(label).toMatch(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);
  });
  fc.assert(property, { seed: 7 });
});

it("starts with the subject's name, and is never the same twice", () => {
  expect(eventName('my-job')).toMatch(/^my-job\.[0-9a-f]{16}$/);
  expect(eventName('my-job')).not.toBe(eventName('my-job'));
});

it('cuts a message to 1 kB between characters, and keeps the tally', () => {
  const message = eventMessage('😀'.repeat(1000), 12);
  expect(Buffer.byteLength(message)).toBeLessThanOrEqual(1024);
  expect(message).toMatch(/^(😀){250,}\.\.\. \(and 12 more\)$/u);
  expect(eventMessage('x'.repeat(1024))).toBe('x'.repeat(1024));
});
