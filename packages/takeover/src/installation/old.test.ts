import { describe, expect, test } from '@jest/globals';
import { deploymentOf } from './deployments.fixture.ts';
import { findOld, parseOldName, programOf } from './old.ts';

describe('programOf', () => {
  test.each([
    ['ghcr.io/kubeflow/training-v1/training-operator:v1-93c5489', 'training-operator'],
    ['mirror:5000/rss-controller', 'rss-controller'],
    ['mirror/rss-webhook@sha256:00', 'rss-webhook'],
    ['mpioperator/mpi-operator:0.8.2', 'mpi-operator'],
    ['training-operator/proxy:1', undefined],
    ['mirror/training-operator-exporter', undefined],
  ])('recognises the image %s', (image, program) => {
    expect(programOf(deploymentOf({ container: { image } }))).toBe(program);
  });

  test("recognises the pods' label where the image is renamed", () => {
    const podLabels = { 'control-plane': 'kubeflow-training-operator' };
    expect(programOf(deploymentOf({ podLabels }))).toBe('training-operator');
  });

  test.each(['app', 'app.kubernetes.io/name'])('recognises mpi-operator by the label %s', (key) => {
    expect(programOf(deploymentOf({ podLabels: { [key]: 'mpi-operator' } }))).toBe('mpi-operator');
  });

  test("never takes Muster's training-operator for the Go one", () => {
    const metadata = { labels: { 'app.kubernetes.io/name': 'muster' } };
    expect(
      programOf(deploymentOf({ metadata, container: { image: 'x/training-operator' } })),
    ).toBeUndefined();
  });
});

describe('findOld', () => {
  const all = [
    deploymentOf({ name: 'found', container: { image: 'training-operator' } }),
    deploymentOf({ name: 'renamed' }),
    deploymentOf({ name: 'hook', container: { image: 'rss-webhook' } }),
  ];

  test('does not search for a program that is named, but still does for the others', () => {
    const found = findOld(all, [parseOldName('training-operator=ns/renamed')]);
    expect(found.map(({ program, deployment }) => [program, deployment.metadata.name])).toEqual([
      ['training-operator', 'renamed'],
      ['rss-webhook', 'hook'],
    ]);
  });

  test('refuses a name that matches nothing', () => {
    expect(() => findOld(all, [parseOldName('rss-webhook=ns/typo')])).toThrow(
      'ns/typo, which does not exist',
    );
  });
});

test.each(['', 'ns/name', 'kueue=ns/name', 'rss-webhook=name', 'rss-webhook=a/b/c'])(
  "--old '%s' is refused with the accepted form",
  (text) => expect(() => parseOldName(text)).toThrow('--old must be PROGRAM=NAMESPACE/NAME'),
);
