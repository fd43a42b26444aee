import { applyDefaults, applyShuffleDefaults, RECORD_ANNOTATION, type RoleSpec } from '@muster/crd-schema';
import type { Container, EnvVar, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { TrainJobWithRuntime } from '@muster/diagnosis';
import type { JobWorkload, ShuffleWorkload, Workload } from '../cluster/workload.ts';
import { type Line, spansOf, styled } from '../terminal/line.ts';
import { table } from '../terminal/table.ts';
import { oneLine, plural } from '../terminal/text.ts';
import { field, type ReportSettings } from './fields.ts';
import { settingsOf } from './job-settings.ts';

/** What a workload runs, and under which settings. Each section begins with an empty line. */
export function specLines(workload: Workload, settings: ReportSettings): Line[] {
  const { labels = {}, annotations = {} } = workload.object.metadata;
  const policies = Object.entries(annotations).filter(
    ([key]) => key.startsWith('muster/') && key !== RECORD_ANNOTATION,
  );
  return [
    ...(workload.type === 'job' ? jobSpecLines(workload, settings) : shuffleSpecLines(workload, settings)),
    ...section('Annotations', policies),
    ...section('Labels', Object.entries(labels)),
  ];
}

function jobSpecLines(job: JobWorkload, settings: ReportSettings): Line[] {
  const { kind, object, trainJob } = job;
  const { spec, groups } = applyDefaults(kind, object);
  const { runPolicy } = settingsOf(job);
  const others = Object.entries(spec).filter(([key]) => key !== kind.replicaField && key !== 'runPolicy');
  return [
    ...groups.flatMap(({ type, replicas, restartPolicy, template }) => [
      '',
      [styled('bold', oneLine(type)), `: ${plural(replicas, 'replica')}, restartPolicy ${restartPolicy}`],
      ...podLines(template.spec ?? { containers: [] }, settings),
    ]),
    ...(trainJob
      ? trainJobLines(trainJob)
      : [...section('Run policy', Object.entries(runPolicy)), ...section('Settings', others)]),
  ];
}

/** What `trainer`, `initializer` and the patches change is in the containers' lines already. */
function trainJobLines({ object, runtime }: TrainJobWithRuntime): Line[] {
  const { runtimeRef, trainer, initializer, runtimePatches, ...others } = object.spec ?? {};
  const { mlPolicy, podGroupPolicy, template } = runtime?.spec ?? {};
  const { failurePolicy, successPolicy } = template?.spec ?? {};
  const patchedBy = runtimePatches?.map(({ manager }) => manager).join(', ');
  return [
    ...section(
      'Settings',
      Object.entries({
        ...others,
        ...(!runtime && { trainer, initializer }),
        'runtimePatches by': patchedBy,
      }),
    ),
    ...section('Runtime', Object.entries({ mlPolicy, podGroupPolicy, failurePolicy, successPolicy })),
  ];
}

function shuffleSpecLines({ object }: ShuffleWorkload, settings: ReportSettings): Line[] {
  const { configMapName, coordinator, shuffleServer } = applyShuffleDefaults(object.spec);
  const roleLines = (title: string, { sidecarContainers = [], nodeSelector, ...role }: RoleSpec): Line[] => [
    '',
    [styled('bold', title), oneLine(`: heap ${role.xmxSize}, ports ${role.rpcPort} and ${role.httpPort}`)],
    ...containerFields(role, settings, 2),
    ...podLines({ containers: sidecarContainers, nodeSelector }, settings),
  ];
  const { sync, upgradeStrategy } = shuffleServer;
  return [
    ...roleLines('Coordinator', coordinator),
    ...roleLines('Server', shuffleServer),
    ...section('Settings', Object.entries({ configMapName, sync, upgradeStrategy })),
  ];
}

function podLines(
  { initContainers = [], containers = [], nodeSelector }: PodSpec,
  settings: ReportSettings,
): Line[] {
  const linesOf = (title: string) => (container: Container) => [
    `  ${title} ${oneLine(container.name ?? '')}`,
    ...containerFields(container, settings, 4),
  ];
  return [
    ...field('Nodes', pairs(nodeSelector), settings, 2),
    ...initContainers.flatMap(linesOf('Init container')),
    ...containers.flatMap(linesOf('Container')),
  ];
}

function containerFields(
  container: Pick<Container, 'image' | 'command' | 'args' | 'resources' | 'env'>,
  settings: ReportSettings,
  indent: number,
): Line[] {
  const { image, command, args, resources, env } = container;
  return Object.entries({
    Image: image,
    Command: command?.map(quoted).join(' '),
    Args: args?.map(quoted).join(' '),
    Requests: pairs(resources?.requests),
    Limits: pairs(resources?.limits),
    Env: env?.map(variable).join(' '),
  }).flatMap(([label, text]) => field(label, text, settings, indent));
}

function section(title: string, entries: readonly (readonly [string, unknown])[]): Line[] {
  const rows = entries
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [styled('dim', key), typeof value === 'string' ? value : JSON.stringify(value)]);
  return rows.length > 0
    ? ['', styled('bold', title), ...table(rows).map((row) => ['  ', ...spansOf(row)])]
    : [];
}

/** Quotes show where an argument with spaces ends, and keep a script of several lines on one. */
const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word));

function variable({ name, value = '', valueFrom }: EnvVar): string {
  return `${name}=${valueFrom ? `<${Object.keys(valueFrom).join()}>` : quoted(value)}`;
}

function pairs(map: Readonly<Record<string, unknown>> = {}): string {
  return Object.entries(map)
    .map(([key, value]) => `${key}=${String(value)}`)
    .join(', ');
}
