import { expect, test } from '@jest/globals';
import { findError } from './find-error.ts';
import { sample } from './samples.fixture.ts';
import { errorSignature } from './signature.ts';
import { sshFailureIn } from './ssh-failure.ts';

test.each([
  ['mpirun-ssh-unresolved', 'UnresolvedHost'],
  ['mpich-ssh-unresolved', 'UnresolvedHost'],
  ['mpirun-ssh-refused', 'ConnectionRefused'],
  ['mpirun5-ssh-closed', 'ConnectionClosed'],
  ['mpirun5-ssh-denied', 'PermissionDenied'],
  ['mpich-ssh-open-key', 'KeyTooOpen'],
  ['mpirun5-ssh-host-key', 'HostKeyUnknown'],
  ['ssh-no-user', 'NoUser'],
  ['mpirun-no-ssh', 'NoClient'],
  ['mpirun5-no-ssh', 'NoClient'],
  ['mpich-no-ssh', 'NoClient'],
  ['mpirun5-no-daemon', 'NoMpiOnHost'],
  ['mpich-launcher-unresolved', 'LauncherUnresolved'],
  ['intel-launcher-unresolved', 'LauncherUnresolved'],
  ['sshd-no-host-keys', 'NoHostKeys'],
  ['sshd-no-directory', 'NoSshdDirectory'],
  ['sshd-port', 'CannotBind'],
  ['mpirun-exception', undefined],
  ['python-download', undefined],
])('the error of %s is the SSH failure %s', (name, reason) => {
  expect(sshFailureIn(findError(sample(`printed/${name}`))?.text ?? '')?.reason).toBe(reason);
});

const REFUSED = 'ssh: connect to host pi-worker-0.pi.lab.svc port 22: Connection refused\r\n';

test('does not blame the tries of a script that waited for its workers', () => {
  expect(findError(`${REFUSED.repeat(3)}step 1\nstep 2\nno shard left\n`)?.kind).toBe('LastLines');
  expect(findError(REFUSED + sample('printed/mpirun-exception'))?.text).toContain('the shard is empty');
});

test('finds the error among the messages of a hundred workers', () => {
  expect(findError(sample('printed/mpirun5-ssh-denied').repeat(100))?.text).toContain('Permission denied (');
});

test('the same failure has one signature, whichever worker it names', () => {
  const signatures = [REFUSED, REFUSED.replace('worker-0', 'worker-17')].map((log) => {
    const error = findError(log);
    return error && errorSignature(error);
  });
  expect(signatures).toEqual([expect.stringContaining('refused'), signatures[0]]);
});
