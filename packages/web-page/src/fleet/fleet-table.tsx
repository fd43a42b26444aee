import type { FleetItem, JobUsage, UsageReport } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { age, count, hours } from '../format.ts';
import { Badge, toneOf } from '../parts/badge.tsx';
import { linkTo, pathOf } from '../route.ts';
import { needsAttention } from './filter.ts';

interface Props {
  readonly items: readonly FleetItem[];
  readonly usage: UsageReport | undefined;
}

export function FleetTable({ items, usage }: Props): VNode {
  const usageByPath = useMemo(() => new Map(usage?.jobs.map((job) => [pathOf(job), job])), [usage]);
  return (
    <table class="fleet">
      <thead>
        <tr>
          <th class="name">Name</th>
          <th class="cause">Cause</th>
          <th class="why">Why</th>
          <th class="number ready">Ready</th>
          <th class="number accelerators">Accelerators</th>
          <th class="number">Restarts</th>
          <th class="number" title="Accelerator-hours stalled or recovering">
            Lost h
          </th>
          <th class="number">Age</th>
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <Row key={pathOf(item)} item={item} usage={usageByPath.get(pathOf(item))} />
        ))}
      </tbody>
    </table>
  );
}

function Row({ item, usage }: { item: FleetItem; usage: JobUsage | undefined }): VNode {
  const { name, namespace, kind, cause, outlook, attention, since, summary, ready, wanted, restarts } = item;
  const isSilent = attention === 'silent';
  const lost = usage?.acceleratorSeconds?.lost ?? 0;
  const figure = (label: string, text: string, isNone = false): VNode => (
    <td class={`number ${isNone ? 'none' : ''}`} data-label={label}>
      {text}
    </td>
  );
  return (
    <tr class={needsAttention(item) ? 'needy' : ''}>
      <th scope="row">
        <a href={linkTo(pathOf(item))} title={name}>
          {name}
        </a>
        <small>
          {namespace} · {kind}
        </small>
      </th>
      <td class="cause">
        <Badge tone={isSilent ? 'waiting' : toneOf(item)}>{isSilent ? 'Silent' : cause}</Badge>
        {outlook !== 'fine' && outlook !== 'waiting' && (
          <small>{outlook === 'stuck' ? 'stuck' : `failed ${age(since)} ago`}</small>
        )}
        {(isSilent || attention === 'waiting') && <small>for {age(since)}</small>}
      </td>
      <td class="why" title={summary}>
        <span>{summary}</span>
      </td>
      {figure('Ready', `${ready ?? '?'}/${wanted}`)}
      {figure('Accelerators', count(item.accelerators), item.accelerators === 0)}
      {figure('Restarts', `${restarts ?? '?'}`, restarts === 0)}
      {figure('Lost h', usage?.acceleratorSeconds ? hours(lost) : '–', lost === 0)}
      {figure('Age', age(item.createdAt))}
    </tr>
  );
}
