// Advice for an MPI job whose launcher cannot reach its workers, or whose workers cannot run sshd.

import { type SshFailure, sshFailureIn } from '@muster/log-errors';
import { lines, quoted } from '../text.ts';
import { readLog, restartAfterEdit } from './commands.ts';
import type { AdvisedJob, AdviceSubject } from './subject.ts';

export const WAIT_FOR_WORKERS =
  'So that the launcher starts only once every worker is ready, set spec.launcherCreationPolicy: WaitForWorkersReady.';

type Ssh = NonNullable<AdvisedJob['ssh']>;

const REMEDIES: Record<SshFailure['reason'], (ssh: Ssh) => string[]> = {
  UnresolvedHost: ({ name }) => [
    `A worker's name resolves only while its pod is ready. If the workers were ready, check the Service ${name}, the cluster's DNS, and the operator's --cluster-domain.`,
  ],
  ConnectionRefused: () => [
    "Nothing listens on that port. A worker's first container must run sshd: leave out its command and args, or have them end by running /usr/sbin/sshd -De.",
    "If sshd listens on another port, set the same Port in the image's /etc/ssh/ssh_config. If it only starts late, give the workers a readinessProbe on its port.",
  ],
  Unreachable: () => [
    "Check that no NetworkPolicy or firewall blocks traffic between the job's pods. MPI needs every port, and not only SSH's.",
  ],
  ConnectionClosed: () => [
    'That worker ended while the ranks ran. See whether it was deleted, evicted or out of memory.',
  ],
  PermissionDenied: ({ keyPath, keyPathField }) => [
    `The job's keys are mounted at ${quoted(keyPath)}. Run the launcher and the workers as one user, and set ${keyPathField} to the .ssh folder in that user's home.`,
    "Set StrictModes no in the workers' sshd_config, since sshd otherwise distrusts the permissions of a mounted folder.",
  ],
  KeyTooOpen: ({ keyPathField }) => [
    `ssh ignores a key of its own user that others can read. If the pods run as root, ${keyPathField} must be exactly /root/.ssh, and the pod must set no fsGroup.`,
  ],
  HostKeyUnknown: () => [
    "The launcher does not know the workers' host keys. Set StrictHostKeyChecking no and UserKnownHostsFile /dev/null in its image's /etc/ssh/ssh_config.",
  ],
  NoUser: () => [
    'ssh needs its user in /etc/passwd. Add that user to the image, or set runAsUser to one that it has.',
  ],
  NoClient: () => ["Install an SSH client in the launcher's image, such as the package openssh-client."],
  NoMpiOnHost: () => [
    "The workers need the same MPI as the launcher, at the same path. A shell that sshd starts does not have the image's PATH, so run mpirun by its full path.",
  ],
  LauncherUnresolved: () => [
    'The workers connect back to the launcher by a name that resolves only once it is ready, and mpirun was quicker. Run mpirun -iface eth0, which gives them its address instead.',
  ],
  NoSshd: () => [
    "The workers' image has no sshd, through which the launcher starts the ranks. Install it, such as with the package openssh-server.",
  ],
  NoHostKeys: ({ keyPath }) => [
    `Run ssh-keygen -A when building the image. A user other than root cannot read those keys, and needs HostKey ${quoted(keyPath)}/id_rsa in an sshd_config of its own.`,
  ],
  NoSshdDirectory: () => ['Create that directory in the image.'],
  CannotBind: () => [
    'A user other than root may not be allowed a port below 1024, and with hostNetwork the node has port 22. Set another Port, such as 2222, in both sshd_config and ssh_config.',
  ],
};

/** The SSH failure that this text tells of, unless it is about a host outside the job, such as a Git server. */
export function sshFailureOf(job: string, text: string | undefined): SshFailure | undefined {
  const failure = sshFailureIn(text ?? '');
  const { host = `${job}-` } = failure ?? {};
  return host.startsWith(`${job}-`) || /^[\d.]+$|:/.test(host) ? failure : undefined;
}

export function forSshFailure(subject: AdviceSubject): string[] | undefined {
  const { job, error, detail } = subject;
  const failure = job?.ssh && (sshFailureOf(job.ssh.name, error?.text) ?? sshFailureOf(job.ssh.name, detail));
  if (!job?.ssh || !failure) return undefined;
  // A container whose command does not exist has no log.
  const log = failure.reason === 'NoSshd' ? [] : readLog(subject);
  return lines(...REMEDIES[failure.reason](job.ssh), ...log, ...restartAfterEdit(subject));
}
