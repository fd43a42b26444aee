import { expect, test } from '@jest/globals';
import { KUBERNETES_VERSION } from '@muster/kubernetes-api';
import { SCHEMA_VERSION } from './kubernetes.generated.ts';

test("the CRDs' schemas and the TypeScript types come from one version of Kubernetes", () => {
  expect(SCHEMA_VERSION).toMatch(/^1\.\d+$/);
  expect(KUBERNETES_VERSION).toBe(SCHEMA_VERSION);
});
