import type { Container } from '@muster/kubernetes-api/core/v1';
import type { Selector } from '../../schema/open-api-schema.ts';
import { rule, type Rule } from '../../validation/rule.ts';
import type { ReplicaLayout } from '../layout.ts';
import type { ReplicaSpec } from '../spec.ts';

export function containersAt({ replicaField }: Pick<ReplicaLayout, 'replicaField'>): Selector {
  return ['spec', replicaField, '*', 'template', 'spec', 'containers'];
}

/** What each replica type needs for its pods to run. */
export function containerRules(layout: ReplicaLayout): Rule[] {
  return [
    rule<ReplicaSpec>({
      at: ['spec', layout.replicaField, '*'],
      field: '.template.spec.containers',
      type: 'Required',
      message: 'must have at least one container',
      always: {
        cel: (entry) =>
          `has(${entry}.template) && has(${entry}.template.spec) && size(${entry}.template.spec.containers) > 0`,
        holds: (entry) => Boolean(entry.template?.spec?.containers?.length),
      },
    }),
    ...(layout.hasServices ? [hasMainContainer(layout)] : []),
    notEmpty(layout, 'name', 'every container must have a name'),
    notEmpty(layout, 'image', 'every container must have an image'),
  ];
}

function hasMainContainer(layout: ReplicaLayout): Rule {
  const name = layout.mainContainer;
  return rule<Container[]>({
    at: containersAt(layout),
    type: 'Required',
    message: `must have a container named "${name}"`,
    always: {
      cel: (list) => `${list}.exists(c, c.name == '${name}')`,
      holds: (list) => list.some((container) => container.name === name),
    },
  });
}

function notEmpty(layout: ReplicaLayout, field: 'name' | 'image', message: string): Rule {
  return rule<Container>({
    at: [...containersAt(layout), '*'],
    field: `.${field}`,
    type: 'Required',
    message,
    always: {
      cel: (container) => `has(${container}.${field}) && ${container}.${field} != ''`,
      holds: (container) => Boolean(container[field]),
    },
  });
}
