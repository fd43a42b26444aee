import { expect, test } from '@jest/globals';
import { acceleratorsOf } from './accelerators.ts';

const group = (replicas, ...limits) => ({
  replicas,
  template: { spec: { containers: limits.map((each) => ({ name: 'c', resources: { limits: each } })) } },
});

test('accelerators are summed over containers, replicas and replica types', () => {
  const groups = [
    group(1, { 'nvidia.com/gpu': '1' }),
    group(4, { 'nvidia.com/gpu': 8 }, { 'nvidia.com/gpu': 1 }),
  ];
  expect(acceleratorsOf(groups)).toEqual({ 'nvidia.com/gpu': 37 });
});

test.each([
  'amd.com/gpu',
  'google.com/tpu',
  'nvidia.com/mig-1g.10gb',
  'nvidia.com/gpu.shared',
  'aws.amazon.com/neuron',
  'aws.amazon.com/neuroncore',
  'habana.ai/gaudi',
  'huawei.com/Ascend910',
  'gpu.intel.com/xe',
])('%s is an accelerator', (name) => {
  expect(acceleratorsOf([group(2, { [name]: 2 })])).toEqual({ [name]: 4 });
});

test.each([
  'cpu',
  'hugepages-2Mi',
  'rdma/hca',
  'vpc.amazonaws.com/efa',
  'nvidia.com/gpumem',
  'gpu.intel.com/millicores',
])('%s is not', (name) => {
  expect(acceleratorsOf([group(2, { [name]: 2 })])).toEqual({});
});

test.each(['many', '-1', '0', '1e30', null])('the amount %s counts as none', (amount) => {
  expect(acceleratorsOf([group(20_000, { 'nvidia.com/gpu': amount })])).toEqual({});
});
