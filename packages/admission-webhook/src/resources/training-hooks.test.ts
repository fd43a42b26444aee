import { expect, test } from '@jest/globals';
import { PyTorchJob } from '@muster/crd-schema';
import { configurationsFor } from '../registration/configuration.ts';
import { trainingHooks } from './training-hooks.ts';

test('kinds of one name in different groups and versions each get their own entry, path and rule', () => {
  const kinds = ['kubeflow.org/v1', 'kubeflow.org/v2beta1', 'ml.example.com/v1'].map((apiVersion) => ({
    ...PyTorchJob,
    apiVersion,
  }));
  const [{ webhooks }] = configurationsFor(trainingHooks(kinds), { url: 'https://127.0.0.1' }, undefined);
  expect(webhooks).toMatchObject([
    {
      name: 'validator.pytorchjob.training-operator.kubeflow.org',
      clientConfig: { url: 'https://127.0.0.1/validate-kubeflow-org-v1-pytorchjob' },
      rules: [{ apiGroups: ['kubeflow.org'], apiVersions: ['v1'] }],
    },
    {
      name: 'validator.pytorchjob.v2beta1.kubeflow.org',
      clientConfig: { url: 'https://127.0.0.1/validate-kubeflow-org-v2beta1-pytorchjob' },
      rules: [{ apiGroups: ['kubeflow.org'], apiVersions: ['v2beta1'] }],
    },
    {
      name: 'validator.pytorchjob.v1.ml.example.com',
      clientConfig: { url: 'https://127.0.0.1/validate-ml-example-com-v1-pytorchjob' },
      rules: [{ apiGroups: ['ml.example.com'], apiVersions: ['v1'] }],
    },
  ]);
});
