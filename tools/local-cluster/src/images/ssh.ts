import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type CondaEnvironment, prefixOf } from '../install/conda.ts';
import { run } from '../process/run.ts';
import { ACCOUNTS, pack, textFile } from './layers.ts';

export const OPENSSH: CondaEnvironment = { name: 'openssh', packages: ['openssh=10.5p1'] };

const HOST_KEY = '/etc/ssh/ssh_host_ed25519_key';
const USER = { name: 'mpiuser', id: 1000 };

/**
 * OpenSSH at the paths that a Debian image has it, with a host key and the user `mpiuser`. The server keeps its
 * defaults, `StrictModes` among them, so a manifest that needs another setting on a real image needs it here too.
 * sshd does not pass on the container's variables, so a session gets `path` from the configuration.
 */
export async function sshLayer(path: string, port = 22): Promise<Buffer> {
  const bin = join(prefixOf(OPENSSH), 'bin');
  const wrapper = (at: string, command: string) => ({
    ...textFile(at, '#!/bin/sh', `exec '${bin}'/${command} "$@"`),
    mode: 0o755,
  });
  const { name, id } = USER;
  const settings = ['PidFile none', `SetEnv "PATH=${path}"`];
  return pack([
    // conda-forge's programs would look for their configuration in the read-only environment.
    wrapper('/usr/sbin/sshd', 'sshd -f /etc/ssh/sshd_config'),
    wrapper('/usr/bin/ssh', 'ssh -F /etc/ssh/ssh_config'),
    textFile('/etc/ssh/sshd_config', `HostKey ${HOST_KEY}`, ...settings),
    textFile('/etc/ssh/ssh_config', 'StrictHostKeyChecking no', `Port ${port}`),
    { path: HOST_KEY, content: await newHostKey(bin), mode: 0o600 },
    { path: '/var/empty', mode: 0o755 },
    { path: `/home/${name}`, mode: 0o755, owner: id },
    // A server that does not run as root cannot read the host key, so it uses the key that the job's pods share.
    textFile(
      `/home/${name}/.sshd_config`,
      `HostKey /home/${name}/.ssh/id_rsa`,
      `Port ${port}`,
      'StrictModes no',
      ...settings,
    ),
    textFile(
      '/etc/passwd',
      ...ACCOUNTS,
      'sshd:x:100:65534::/var/empty:/bin/false',
      `${name}:x:${id}:${id}::/home/${name}:/bin/sh`,
    ),
  ]);
}

async function newHostKey(bin: string): Promise<Buffer> {
  const folder = await mkdtemp(join(tmpdir(), 'muster-host-key-'));
  try {
    await run([join(bin, 'ssh-keygen'), '-q', '-t', 'ed25519', '-N', '', '-f', join(folder, 'key')]);
    return await readFile(join(folder, 'key'));
  } finally {
    await rm(folder, { recursive: true });
  }
}
