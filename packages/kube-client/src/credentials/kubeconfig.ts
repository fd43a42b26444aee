import { dirname, resolve } from 'node:path';
import { type Cluster, KubeConfig, type User } from '@kubernetes/client-node';
import { parse, type YAMLError } from 'yaml';
import { ConfigError } from '../errors.ts';
import { type ImpersonationFields, impersonationHeaders } from './impersonation.ts';
import { type ExtraFields, type Profile, tokenFileProvider } from './profile.ts';
import { readConfigFile } from './read-config-file.ts';

interface KubeconfigFile {
  readonly file: string;
  readonly config: KubeConfig;
  /** The parsed YAML, for the fields that `KubeConfig` drops. */
  readonly document: { readonly clusters?: unknown; readonly users?: unknown };
}

interface RawCluster {
  readonly 'disable-compression'?: unknown;
  readonly extensions?: unknown;
}

interface RawUser extends ImpersonationFields {
  readonly tokenFile?: unknown;
}

const ADVICE = 'point --kubeconfig or KUBECONFIG at a working kubeconfig';
const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/**
 * Loads each file with `KubeConfig`, and merges them as kubectl does: the first file to define a name, or to set the
 * current context, wins. `KubeConfig.mergeConfig` throws when two files define the same name.
 */
export function profileFromFiles(files: readonly string[], contextName: string | undefined): Profile {
  const all = files.map(loadFile);
  const where = `kubeconfig ${files.join(', ')}`;
  const known = [...new Set(all.flatMap(({ config }) => config.getContexts().map(({ name }) => name)))];
  if (known.length === 0) throw new ConfigError(`${where} defines no context: ${ADVICE}`);

  const choose = `choose one of ${known.map(quote).join(', ')} with "kubectl config use-context"`;
  const name = contextName || all.map(({ config }) => config.getCurrentContext()).find(Boolean);
  if (!name) throw new ConfigError(`${where} has no current-context: ${choose}`);
  const context = all.map(({ config }) => config.getContextObject(name)).find(Boolean);
  if (!context) {
    const fix = contextName ? `name one of ${known.map(quote).join(', ')}` : choose;
    throw new ConfigError(`${where} has no context ${quote(name)}: ${fix}`);
  }

  const clusterFile = all.find(({ config }) => config.getCluster(context.cluster));
  const cluster = clusterFile?.config.getCluster(context.cluster);
  if (!clusterFile || !cluster) {
    throw new ConfigError(
      `${where} has no cluster ${quote(context.cluster)} with a server: add it, or correct context ${quote(name)}`,
    );
  }
  const userFile = all.find(({ config }) => config.getUser(context.user)) ?? clusterFile;
  const user = userFile.config.getUser(context.user);
  if (context.user && !user) {
    throw new ConfigError(
      `${where} has no user ${quote(context.user)}: add it, or correct context ${quote(name)}`,
    );
  }
  const userOrigin = `user ${quote(context.user ?? '')} in kubeconfig ${userFile.file}`;
  const rawUser: RawUser = entryNamed(userFile.document.users, context.user)?.['user'] ?? {};
  return {
    cluster,
    user: user ? withResolvedPaths(user, rawUser, dirname(userFile.file)) : { name: '' },
    contextName: name,
    namespace: context.namespace,
    extraFields: {
      ...extraClusterFields(cluster, clusterFile),
      impersonationHeaders: impersonationHeaders(userOrigin, rawUser),
    },
    clusterOrigin: `cluster ${quote(cluster.name)} in kubeconfig ${clusterFile.file}`,
    userOrigin,
  };
}

function loadFile(file: string): KubeconfigFile {
  const text = readConfigFile(file, (problem) => `kubeconfig ${file} ${problem}: ${ADVICE}`);
  const document = parseYaml(file, text) ?? {};
  const notKubeconfig = new ConfigError(`${file} is not laid out as a kubeconfig: ${ADVICE}`);
  if (typeof document !== 'object' || Array.isArray(document)) throw notKubeconfig;
  const config = new KubeConfig();
  try {
    // To kubectl, an invalid entry is an error only if it is the selected one.
    config.loadFromString(JSON.stringify(document), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(resolve(file)));
  } catch {
    throw notKubeconfig;
  }
  return { file, config, document };
}

/** `KubeConfig`'s own parser rejects a repeated key, which kubectl accepts. */
function parseYaml(file: string, text: string): unknown {
  try {
    return parse(text, { logLevel: 'error', merge: true, uniqueKeys: false });
  } catch (error) {
    // The parser's own message quotes the text, which may be a token.
    const line = (error as YAMLError).linePos?.[0].line;
    throw new ConfigError(`kubeconfig ${file} is not valid YAML: correct ${line ? `line ${line}` : 'it'}`);
  }
}

/** Adds the two paths that `KubeConfig` does not resolve against the kubeconfig's folder. */
function withResolvedPaths(user: User, { tokenFile }: RawUser, dir: string): User {
  const command: unknown = user.exec?.command;
  // A command with no slash is looked up on the PATH.
  const isPath = typeof command === 'string' && /[/\\]/.test(command);
  return {
    ...user,
    ...(isPath && { exec: { ...user.exec, command: resolve(dir, command) } }),
    // With both a token and a token file, kubectl sends the file's.
    ...(Boolean(tokenFile) && {
      token: undefined,
      authProvider: tokenFileProvider(resolve(dir, String(tokenFile))),
    }),
  };
}

function extraClusterFields({ name }: Cluster, { document }: KubeconfigFile): ExtraFields {
  const raw: RawCluster = entryNamed(document.clusters, name)?.['cluster'] ?? {};
  return {
    disableCompression: raw['disable-compression'] === true,
    execPluginConfig: entryNamed(raw.extensions, EXEC_EXTENSION)?.['extension'],
  };
}

function entryNamed(list: unknown, name: string): Readonly<Record<string, object | undefined>> | undefined {
  return Array.isArray(list) ? list.find((entry) => entry?.name === name) : undefined;
}

function quote(name: string): string {
  return JSON.stringify(name);
}
