import { describe, expect, test } from '@jest/globals';
import { started } from '../test-env.fixture.ts';
import { mpi, pytorch } from '../frameworks/all.ts';

describe.each([
  ['init-pytorch', pytorch, { Master: 1 }, 'Worker', 'worker-0'],
  ['kubectl-delivery', mpi, { Worker: 1 }, 'Launcher', 'launcher'],
])('%s', (_, framework, others, type, pod) => {
  const added = (replica, settings = {}) =>
    started(framework, { ...others, [type]: replica }, {}, settings).pod(pod).spec.initContainers[0];

  test("has the main container's user and restrictions", () => {
    const securityContext = {
      runAsUser: 1000,
      runAsGroup: 2000,
      runAsNonRoot: true,
      seLinuxOptions: { level: 's0:c1,c2' },
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    };
    expect(added({ container: { securityContext } }).securityContext).toEqual(securityContext);
  });

  test('has none of its privileges', () => {
    const securityContext = {
      privileged: true,
      allowPrivilegeEscalation: true,
      capabilities: { add: ['IPC_LOCK'] },
      seccompProfile: { type: 'Unconfined' },
    };
    expect(added({ container: { securityContext } })).not.toHaveProperty('securityContext');
  });

  test("has the runtime's profile in place of one that was written for the job's program", () => {
    const own = { type: 'Localhost', localhostProfile: 'trainer' };
    const container = { securityContext: { seccompProfile: own, appArmorProfile: own } };
    expect(added({ container }).securityContext).toEqual({
      seccompProfile: { type: 'RuntimeDefault' },
      appArmorProfile: { type: 'RuntimeDefault' },
    });
  });

  test.each([
    [{ runAsNonRoot: true }, undefined, {}, 65534],
    [undefined, { runAsNonRoot: true }, {}, 65534],
    [{ runAsNonRoot: true }, undefined, { initContainerUser: 7 }, 7],
    [{ runAsNonRoot: true }, undefined, { initContainerUser: 0 }, undefined],
    [{ runAsUser: 1000 }, { runAsNonRoot: true }, {}, undefined],
    [{ runAsNonRoot: true }, { runAsNonRoot: false }, {}, undefined],
  ])(
    'in a pod with %j, beside a container with %j, under %j has the user %s',
    (ofPod, own, settings, user) => {
      const replica = { pod: { securityContext: ofPod }, container: { securityContext: own } };
      expect(added(replica, settings).securityContext?.runAsUser).toBe(user);
    },
  );

  test("has the main container's CPU and memory only if the pod has resources, or on request", () => {
    const container = {
      resources: { requests: { cpu: '1' }, limits: { memory: '1Gi', 'nvidia.com/gpu': 1 } },
    };
    const inherited = { requests: { cpu: '1' }, limits: { memory: '1Gi' } };
    expect(added({ container }).resources).toEqual(added({}).resources);
    expect(added({ container }, { initContainerInheritsResources: true }).resources).toEqual(inherited);
    expect(added({ container, pod: { resources: { limits: { cpu: '2' } } } }).resources).toEqual(inherited);
  });
});
