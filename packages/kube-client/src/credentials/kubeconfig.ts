import { dirname, resolve } from 'node:path';
import { KubeConfig, type User } from '@kubernetes/client-node';
import { parse, type YAMLError } from 'yaml';
import { ConfigError } from '../errors.ts';
import { type Profile, readConfigFile } from './profile.ts';

interface Kubeconfig {
  readonly file: string;
  readonly config: KubeConfig;
  /** The users as written, for the fields that `KubeConfig` drops. */
  readonly written: readonly WrittenUser[];
}

type WrittenUser = { name?: unknown; user?: { tokenFile?: unknown; 'as-groups'?: unknown } } | null;

const WHERE_FROM = 'point --kubeconfig or KUBECONFIG at a working kubeconfig';

/** Merges as kubectl does: the first file to define a name, or to set the current context, wins. */
export function profileFromFiles(files: readonly string[], contextName: string | undefined): Profile {
  const all = files.map(readKubeconfig);
  const where = `kubeconfig ${files.join(', ')}`;
  const known = [...new Set(all.flatMap(({ config }) => config.getContexts().map(({ name }) => name)))];
  if (known.length === 0) throw new ConfigError(`${where} defines no context: ${WHERE_FROM}`);

  const choose = `choose one of ${known.map(quote).join(', ')} with "kubectl config use-context"`;
  const name = contextName || all.map(({ config }) => config.getCurrentContext()).find(Boolean);
  if (!name) throw new ConfigError(`${where} has no current-context: ${choose}`);
  const context = all.map(({ config }) => config.getContextObject(name)).find(Boolean);
  if (!context) {
    const fix = contextName ? `name one of ${known.map(quote).join(', ')}` : choose;
    throw new ConfigError(`${where} has no context ${quote(name)}: ${fix}`);
  }

  const withCluster = all.find(({ config }) => config.getCluster(context.cluster));
  const cluster = withCluster?.config.getCluster(context.cluster);
  if (!withCluster || !cluster) {
    throw new ConfigError(
      `${where} has no cluster ${quote(context.cluster)} with a server: add it, or correct context ${quote(name)}`,
    );
  }
  const withUser = all.find(({ config }) => config.getUser(context.user));
  const user = withUser?.config.getUser(context.user);
  if (context.user && !user) {
    throw new ConfigError(
      `${where} has no user ${quote(context.user)}: add it, or correct context ${quote(name)}`,
    );
  }
  return {
    cluster,
    user: withUser && user ? complete(user, withUser) : { name: '' },
    namespace: context.namespace,
    clusterOrigin: `cluster ${quote(cluster.name)} in kubeconfig ${withCluster.file}`,
    userOrigin: `user ${quote(context.user ?? '')} in kubeconfig ${(withUser ?? withCluster).file}`,
  };
}

function readKubeconfig(file: string): Kubeconfig {
  const text = readConfigFile(file, (problem) => `kubeconfig ${file} ${problem}: ${WHERE_FROM}`);
  const document = parseYaml(file, text) ?? {};
  const misshapen = new ConfigError(`${file} is not laid out as a kubeconfig: ${WHERE_FROM}`);
  if (typeof document !== 'object' || Array.isArray(document)) throw misshapen;
  const config = new KubeConfig();
  try {
    // A broken entry matters only if it is the one in use.
    config.loadFromString(JSON.stringify(document), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(resolve(file)));
  } catch {
    throw misshapen;
  }
  const { users } = document as { users?: unknown };
  return { file, config, written: Array.isArray(users) ? users : [] };
}

function parseYaml(file: string, text: string): unknown {
  try {
    return parse(text, { logLevel: 'error', merge: true, uniqueKeys: false });
  } catch (error) {
    // The parser's own message quotes the text, which may be a token.
    const line = (error as YAMLError).linePos?.[0].line;
    throw new ConfigError(`kubeconfig ${file} is not valid YAML: correct ${line ? `line ${line}` : 'it'}`);
  }
}

function complete(user: User, { file, written }: Kubeconfig): Profile['user'] {
  const { tokenFile, 'as-groups': groups } = written.find((entry) => entry?.name === user.name)?.user ?? {};
  const command: unknown = user.exec?.command;
  // A bare command is looked up on the PATH; a path is relative to the kubeconfig.
  const isPath = typeof command === 'string' && /[/\\]/.test(command);
  return {
    ...user,
    exec: isPath ? { ...user.exec, command: resolve(dirname(file), command) } : user.exec,
    tokenFile: tokenFile ? resolve(dirname(file), String(tokenFile)) : undefined,
    groups: Array.isArray(groups) ? groups.map(String) : [],
  };
}

function quote(name: string): string {
  return JSON.stringify(name);
}
